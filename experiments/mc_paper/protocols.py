"""The train, search and test sets: the paper's on its two data sets, or a task's."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from experiments.tasks import Task, mains_frames
from nilmtk_crf.host import frames
from nilmtk_crf.host.dataset import open_dataset
from nilmtk_crf.host.training_set import TrainingSet
from nilmtk_crf.recording import Recording
from nilmtk_crf.support.quiet import quiet
from nilmtk_mc.chaining.split import search_rows
from nilmtk_mc.datasets import lookup

UKDALE_APPLIANCES = ["kettle", "microwave", "dish washer", "fridge freezer", "washer dryer"]
UKDALE_DATES = ["2013-04-01", "2013-10-01", "2014-04-01", "2014-10-01"]
DATAPORT_APPLIANCES = ["air conditioner", "fridge", "spin dryer", "dish washer", "microwave"]
DATAPORT_DATES = ["2015-06-15", "2015-10-05"]  # 112 days
DATAPORT_HOMES = 68

Arrays = tuple[Recording, np.ndarray]


@dataclass(frozen=True)
class Protocol:
    name: str
    appliances: list[Any]
    sub_model: str  # the one that the paper uses for Figure 2 and Table 3
    known: Arrays  # the train and search sets together
    split: float | list[int]  # as MCNILM's `search_split`
    test: Arrays
    on_watts: dict[Any, float]

    def train_and_search(self) -> tuple[Arrays, Arrays]:
        mains, watts = self.known
        held_out = search_rows(mains, self.split)
        train, search = ((mains.select(rows), watts[rows]) for rows in (~held_out, held_out))
        return train, search


def of_task(task: Task) -> Protocol:
    known, test = (_arrays([task.table(part)], task.appliances) for part in ("train", "test"))
    return Protocol(task.name, task.appliances, "seq2point", known, 0.25, test, task.on_watts)


def of_ukdale(path: Path, period: int) -> Protocol:
    """House 1, half a year each for training, search and test."""
    with open_dataset(path) as dataset:
        train, search, test = (
            _table(dataset, 1, UKDALE_APPLIANCES, UKDALE_DATES[i : i + 2], period) for i in range(3)
        )
    known, tested = (_arrays(tables, UKDALE_APPLIANCES) for tables in ([train, search], [test]))
    return Protocol("UK-DALE", UKDALE_APPLIANCES, "seq2point", known, [1], tested, {})


def of_dataport(path: Path) -> Protocol:
    """The first 68 homes that have all five appliances, hourly, split 60/20/20 by home."""
    homes, reason = [], "it has no more"
    with open_dataset(path) as dataset:
        for building in sorted(dataset.buildings):
            try:
                homes.append(_table(dataset, building, DATAPORT_APPLIANCES, DATAPORT_DATES, 3600))
            except ValueError as error:
                reason = f"in building {building}, {error}"
            if len(homes) == DATAPORT_HOMES:
                break
    if len(homes) < 5:
        raise ValueError(f"{path} has {len(homes)} usable homes, and the split needs 5: {reason}")
    n_train, n_known = round(0.6 * len(homes)), round(0.8 * len(homes))
    known, test = (_arrays(h, DATAPORT_APPLIANCES) for h in (homes[:n_known], homes[n_known:]))
    name, split = f"Dataport, {len(homes)} homes", list(range(n_train, n_known))
    return Protocol(name, DATAPORT_APPLIANCES, "treecnn", known, split, test, {})


def _table(
    dataset: Any, building: int, appliances: list[str], dates: list[str], period: int
) -> pd.DataFrame:
    elec = lookup.find_building(dataset, building)
    meters = {"mains": lookup.find_mains(elec), **lookup.find_meters(elec, appliances)}
    dataset.set_window(*dates)
    columns = {}
    for name, meter in meters.items():
        with quiet():
            chunks = list(meter.load(physical_quantity="power", sample_period=period))
        if all(chunk.empty for chunk in chunks):
            raise ValueError(f"{name} has no readings from {dates[0]} to {dates[1]}")
        readings = pd.concat(chunks)
        columns[name] = readings[frames.power_label(readings, name)].groupby(level=0).mean()
    return pd.DataFrame(columns).dropna()


def _arrays(tables: list[pd.DataFrame], appliances: list[str]) -> Arrays:
    mains = [mains_frames(table[["mains"]])[0] for table in tables]
    rows = TrainingSet()
    rows.add(mains, [(name, [table[name] for table in tables]) for name in appliances], False)
    return rows.to_arrays()
