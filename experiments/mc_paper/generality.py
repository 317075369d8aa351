"""Table 4: the test MAE that chains save, for each kind of sub-model."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from experiments.in_memory import run_on
from experiments.mc_paper.protocols import Protocol
from experiments.mc_paper.searches import NETWORKS
from nilmtk_crf.recording import Recording
from nilmtk_mc import MCNILM
from nilmtk_mc.chaining.split import search_rows
from nilmtk_mc.experiment.intervals import ALL
from nilmtk_mc.experiment.tables import Table, cell
from nilmtk_mc.networks.training import WARM_SHARE

SUB_MODELS = ["hart85", "co", "fhmm", "dae", "gru"]

Methods = dict[str, dict[str, Any]]


class WithoutSearchSet(MCNILM):
    """Trains on the rows that the paper's chains train on, and no more."""

    def _fit(self, mains: Recording, watts: np.ndarray) -> None:
        kept = ~search_rows(mains, self.params["search_split"])
        self.params = self.params | {"search_split": 0.25}  # the buildings it named are gone
        super()._fit(mains.select(kept), watts[kept])


def as_in_paper(sub_model: str, params: dict[str, Any]) -> Methods:
    """GBA, no refit, networks from scratch."""
    own = {"sub_model_params": params | {"warm_start": False} if sub_model in NETWORKS else {}}
    return {
        "alone": own | {"model": WithoutSearchSet, "max_length": 1},
        "chained": own | {"search": "gba", "refit": False},
    }


def by_default(sub_model: str, params: dict[str, Any]) -> Methods:
    """MCNILM's defaults. A lone network gets the epochs of a parent and its child together."""
    if sub_model not in NETWORKS:
        return {"alone": {"max_length": 1}, "chained": {}}
    n_epochs = NETWORKS[sub_model](params).params["n_epochs"]
    longer = params | {"n_epochs": n_epochs + math.ceil(n_epochs * WARM_SHARE)}
    return {
        "alone": {"sub_model_params": longer, "max_length": 1},
        "chained": {"sub_model_params": params},
    }


SETTINGS = {"paper": as_in_paper, "default": by_default}


def table4(
    protocol: Protocol,
    sub_models: list[str],
    settings: list[str],
    params: dict[str, Any],
    seeds: int,
    cache: Path | None,
) -> tuple[Table, str]:
    """The table, and how its intervals were made."""
    rows = []
    for sub_model in sub_models:
        common = {"model": MCNILM, "sub_model": sub_model, "search_split": protocol.split}
        for setting in settings:
            pair = SETTINGS[setting](sub_model, params)
            methods = {label: common | own | {"cache_dir": cache} for label, own in pair.items()}
            found = run_on(*protocol.homes, cache, methods=methods, seeds=seeds).intervals
            alone, chained, _, saved, *_ = (
                row
                for table in (found.means, found.differences)
                for row in table.query(f"appliance == {ALL!r} and metric == 'mae'").itertuples()
            )
            cells = [cell(row.mean, row.low, row.high) for row in (alone, chained, saved)]
            rows.append((f"{sub_model}, {setting}", [*cells, cell(100 * saved.mean / alone.mean)]))
    columns = ["alone", "chained", "saved W", "saved %"]
    return Table(f"table4: {protocol.name}", columns, rows), found.statement
