"""Disaggregators by name."""

import pkgutil
import re
from collections.abc import Mapping
from typing import Any

from nilmtk_crf.support.params import did_you_mean

MODELS = {
    "co": "nilmtk.disaggregate.CO",
    "fhmm": "nilmtk.disaggregate.FHMMExact",
    "mean": "nilmtk.disaggregate.Mean",
    "crf": "nilmtk_crf.LinearChainCRFDisaggregator",
    "mcnilm": "nilmtk_mc.MCNILM",
    "dae": "nilmtk_mc.DAE",
    "gru": "nilmtk_mc.GRU",
    "seq2point": "nilmtk_mc.Seq2Point",
    "treecnn": "nilmtk_mc.TreeCNN",
}


def build_model(name: str, params: Mapping[str, Any]) -> Any:
    """`name` is a key of MODELS, the name of such a class, or `package.module.Class`."""
    known = MODELS | {path.rpartition(".")[2].lower(): path for path in MODELS.values()}
    path = known.get(name.lower().replace("-", ""), name)
    if not re.fullmatch(r"\w+(\.\w+)+", path):
        raise ValueError(f"there is no model {name!r}.{did_you_mean(name, MODELS)}")
    try:
        factory = pkgutil.resolve_name(path)
    except AttributeError as error:
        raise ImportError(f"cannot import {path}: {error}") from None
    if not hasattr(factory, "disaggregate_chunk"):
        raise ValueError(f"{path} is not a Disaggregator class")
    return factory(dict(params))
