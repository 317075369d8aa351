"""Table 4: the test MAE that chains save, for each kind of sub-model."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from experiments.in_memory import run_on
from experiments.mc_paper.jackknife import STATEMENT, cell_of, scores_of
from experiments.mc_paper.links import NETWORKS
from experiments.mc_paper.protocols import Protocol
from experiments.mc_paper.study import Study, for_each
from nilmtk_mc import MCNILM
from nilmtk_mc.experiment.tables import Table
from nilmtk_mc.networks.training import WARM_SHARE

SUB_MODELS = ["hart85", "co", "fhmm", "dae", "gru"]


def in_papers_setting(
    protocol: Protocol, sub_model: str, params: dict[str, Any], seeds: int, cache: Path | None
) -> np.ndarray:
    """GBA, and no refit. The scores are (seeds, alone and chained, 1 + stretches)."""
    studies = [Study(protocol, sub_model, params, seed, cache) for seed in range(seeds)]
    return np.array(
        for_each(studies, lambda s: [s.test_scores(s.lone), s.test_scores(s.chains("gba", s.size))])
    )


def in_default_setting(
    protocol: Protocol, sub_model: str, params: dict[str, Any], seeds: int, cache: Path | None
) -> np.ndarray:
    """The same for MCNILM's defaults, on the protocol's search set."""
    common = {"model": MCNILM, "sub_model": sub_model, "search_split": protocol.split}
    pair = by_default(sub_model, params)
    methods = {label: common | own | {"cache_dir": cache} for label, own in pair.items()}
    scores = []
    for homes in run_on(*protocol.homes, cache, methods=methods, seeds=seeds).by_seed.values():
        truth = pd.concat(home.truth for home in homes.values())
        watts = [pd.concat(home.predictions[label] for home in homes.values()) for label in pair]
        scores.append([[scores_of(truth[a].values, own[a].values) for a in truth] for own in watts])
    return np.mean(scores, axis=2)


def by_default(sub_model: str, params: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """A lone network gets the epochs of a parent and its child together."""
    if sub_model not in NETWORKS:
        return {"alone": {"max_length": 1}, "chained": {}}
    own = {key: value for key, value in params.items() if key != "warm_start"}
    n_epochs = NETWORKS[sub_model](own).params["n_epochs"]
    longer = own | {"n_epochs": n_epochs + math.ceil(n_epochs * WARM_SHARE)}
    return {
        "alone": {"sub_model_params": longer, "max_length": 1},
        "chained": {"sub_model_params": own},
    }


SETTINGS = {"paper": in_papers_setting, "default": in_default_setting}


def table4(
    protocol: Protocol,
    sub_models: list[str],
    settings: list[str],
    params: dict[str, Any],
    seeds: int,
    cache: Path | None,
) -> tuple[Table, str]:
    """The table, and what goes under it."""
    rows = []
    for sub_model in sub_models:
        for setting in settings:
            scores = SETTINGS[setting](protocol, sub_model, params, seeds, cache)
            alone, chained = scores.swapaxes(0, 1)
            saved = alone - chained
            columns = alone, chained, saved, 100 * saved / alone.mean(axis=0)
            rows.append((f"{sub_model}, {setting}", list(map(cell_of, columns))))
    table = Table(f"table4: {protocol.name}", ["alone", "chained", "saved W", "saved %"], rows)
    always_off = np.nanmean(np.abs(protocol.test[1]), axis=0).mean()
    return table, f"{STATEMENT} Always-off has an MAE of {always_off:.1f} W."
