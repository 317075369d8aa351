"""Disaggregators by name, as the experiments' command lines spell them."""

from typing import Any

import yaml
from nilmtk.disaggregate import CO, FHMMExact

from experiments.baselines import AlwaysOff, StateClassifiers
from nilmtk_crf import LinearChainCRFDisaggregator
from nilmtk_crf.host.params import did_you_mean
from nilmtk_mc import DAE, GRU, MCNILM, Seq2Point, TreeCNN

CLASSES = {
    "off": AlwaysOff,
    "co": CO,
    "fhmm": FHMMExact,
    "lightgbm": StateClassifiers,
    "crf": LinearChainCRFDisaggregator,
    "mc": MCNILM,
    "dae": DAE,
    "gru": GRU,
    "seq2point": Seq2Point,
    "treecnn": TreeCNN,
}
HELP = f"any of {', '.join(CLASSES)}, each perhaps with parameters: 'mc {{sub_model: co}}'"


def make(method: str, **params: Any) -> Any:
    name, _, text = method.partition(" ")
    if name not in CLASSES:
        raise ValueError(f"There is no method {name!r}.{did_you_mean(name, CLASSES)}")
    return CLASSES[name](params | (yaml.safe_load(text) or {}))
