"""The package's runner, on tables that an experiment has made or altered itself."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from experiments.tasks import mains_frames
from nilmtk_crf.host.detection import period_of
from nilmtk_mc.experiment.buildings import Building, Data, Window
from nilmtk_mc.experiment.runner import Run, prepared

NAME = "memory"


def building_of(table: pd.DataFrame, appliances: Sequence[str]) -> Building:
    return Building(mains_frames(table)[0], table[list(appliances)])


def run_on(
    train: Sequence[Building], test: Sequence[Building], cache: Path | None = None, **keys: Any
) -> Run:
    """`run_experiment` with these `keys`, on buildings that all have the same appliances."""
    data, stages = Data({}, {}), {}
    for stage, buildings in zip(Data._fields, (train, test), strict=True):
        numbered = dict(enumerate(buildings, 1))
        for number, building in numbered.items():
            getattr(data, stage)[Window(stage, NAME, number, Path(stage), False)] = building
        source = {"path": stage, "buildings": dict.fromkeys(numbered)}
        stages[stage] = {"datasets": {NAME: source} if numbered else {}}
    appliances, period = list(train[0].plugs), period_of(train[0].mains.index)
    experiment = stages | {"appliances": appliances, "sample_rate": int(period.total_seconds())}
    return Run(prepared(experiment | keys) | {"appliances": appliances}, data, cache)
