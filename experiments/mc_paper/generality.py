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
from nilmtk_mc.networks.disaggregators import PARAMS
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
    """MCNILM's defaults. A lone network gets the epochs of a parent and its child together."""

    def test_error(own_params: dict[str, Any], max_length: int | None) -> float:
        choice = {"sub_model": sub_model, "sub_model_params": own_params, "max_length": max_length}
        model = MCNILM(choice | {"search_split": protocol.split, "cache_dir": cache})
        model.fit_arrays(protocol.appliances, *protocol.known)
        mains, watts = protocol.test
        return float(np.abs(model.predict_arrays(mains) - watts).mean())

    longer = dict(params)
    if sub_model in NETWORKS:
        n_epochs = params.get("n_epochs", PARAMS["n_epochs"].default)
        longer["n_epochs"] = n_epochs + math.ceil(n_epochs * WARM_SHARE)
    return {"alone": test_error(longer, 1), "chained": test_error(params, None)}


SETTINGS = {"paper": as_in_paper, "default": by_default}


def table4(
    protocol: Protocol,
    sub_models: list[str],
    settings: list[str],
    params: dict[str, Any],
    cache: Path | None,
) -> pd.DataFrame:
    rows = []
    for sub_model in sub_models:
        own = params if sub_model in NETWORKS else {}
        for setting in settings:
            key = {"data": protocol.name, "sub-model": sub_model, "setting": setting, "params": own}
            measure = partial(SETTINGS[setting], protocol, sub_model, own, cache)
            rows.append(remembered(cache and cache / "table4.jsonl", key, measure))
    table = pd.DataFrame(rows).set_index(["sub-model", "setting"])[["alone", "chained"]]
    return table.assign(**{"saved %": 100 * (1 - table["chained"] / table["alone"])})
