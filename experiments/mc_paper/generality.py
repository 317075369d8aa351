"""Table 4: the test MAE that chains save, for each kind of sub-model."""

import math
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from experiments.ledger import remembered
from experiments.mc_paper.protocols import Protocol
from experiments.mc_paper.searches import NETWORKS, Study
from nilmtk_mc import MCNILM
from nilmtk_mc.chaining.cache import fingerprint, name_for
from nilmtk_mc.networks.training import WARM_SHARE

SUB_MODELS = ["hart85", "co", "fhmm", "dae", "gru"]


def as_in_paper(
    protocol: Protocol, sub_model: str, params: dict[str, Any], cache: Path | None
) -> dict[str, float]:
    """GBA, no refit, networks from scratch."""
    study = Study(protocol, sub_model, params, cache)
    alone, chained = study.chains("gba", 1), study.chains("gba", study.size)
    return {"alone": study.test_score(alone), "chained": study.test_score(chained)}


def by_default(
    protocol: Protocol, sub_model: str, params: dict[str, Any], cache: Path | None
) -> dict[str, float]:
    """MCNILM's defaults."""

    def test_error(own_params: dict[str, Any], max_length: int | None) -> float:
        choice = {"sub_model": sub_model, "sub_model_params": own_params, "max_length": max_length}
        model = MCNILM(choice | {"search_split": protocol.split, "cache_dir": cache})
        model.fit_arrays(protocol.appliances, *protocol.known)
        mains, watts = protocol.test
        return float(np.nanmean(np.abs(model.predict_arrays(mains) - watts)))

    alone = test_error(lone_params(sub_model, params), 1)
    return {"alone": alone, "chained": test_error(params, None)}


def lone_params(sub_model: str, params: dict[str, Any]) -> dict[str, Any]:
    """A lone network gets the epochs of a parent and its child together."""
    if sub_model not in NETWORKS:
        return params
    n_epochs = NETWORKS[sub_model](params).params["n_epochs"]
    return params | {"n_epochs": n_epochs + math.ceil(n_epochs * WARM_SHARE)}


SETTINGS = {"paper": as_in_paper, "default": by_default}


def table4(
    protocol: Protocol,
    sub_models: list[str],
    settings: list[str],
    params: dict[str, Any],
    cache: Path | None,
) -> pd.DataFrame:
    # A row is reused only for the same readings and the same code.
    data = [(fingerprint(m), fingerprint(w)) for m, w in (protocol.known, protocol.test)]
    origin = name_for([protocol.split, data])
    source = {"data": protocol.name, "origin": origin}
    rows = []
    for sub_model in sub_models:
        own = params if sub_model in NETWORKS else {}
        for setting in settings:
            key = source | {"sub-model": sub_model, "setting": setting, "params": own}
            measure = partial(SETTINGS[setting], protocol, sub_model, own, cache)
            rows.append(remembered(cache and cache / "table4.jsonl", key, measure))
    table = pd.DataFrame(rows).set_index(["sub-model", "setting"])[["alone", "chained"]]
    return table.assign(**{"saved %": 100 * (1 - table["chained"] / table["alone"])})
