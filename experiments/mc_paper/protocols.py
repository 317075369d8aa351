"""The train, search and test sets: the paper's on its two data sets, or a task's."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from experiments.in_memory import building_of
from experiments.tasks import Task
from nilmtk_crf.host.dataset import open_dataset
from nilmtk_crf.host.training_set import TrainingSet
from nilmtk_crf.recording import Recording
from nilmtk_mc.chaining.split import search_rows
from nilmtk_mc.datasets import lookup
from nilmtk_mc.experiment.buildings import Building, find_meters, read_building
from nilmtk_mc.experiment.fitting import training_frames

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
    homes: tuple[list[Building], list[Building]]  # the train and search sets together; test
    split: float | list[int]  # as MCNILM's `search_split`
    on_watts: dict[Any, float]
    search_every: int = 1  # days; the search is scored on one of them, which saves time

    @cached_property
    def known(self) -> Arrays:
        return _arrays(self.homes[0], self.appliances)

    @cached_property
    def test(self) -> Arrays:
        return _arrays(self.homes[1], self.appliances)

    def train_and_search(self) -> tuple[Arrays, Arrays]:
        mains, watts = self.known
        held_out = search_rows(mains, self.split)
        day = (np.cumsum(held_out) - 1) * mains.period // 86_400
        scored = held_out & (day % self.search_every == 0)
        train, search = ((mains.select(rows), watts[rows]) for rows in (~held_out, scored))
        return train, search


def of_task(task: Task) -> Protocol:
    """A task with the paper's year of training is split on its date; any other, at 3/4."""
    table = task.table("train")
    start, middle, end, _ = UKDALE_DATES
    by_date = task.train == (start, end)
    parts = [table[table.index < middle], table[table.index >= middle]] if by_date else [table]
    *known, test = (building_of(own, task.appliances) for own in (*parts, task.table("test")))
    split: float | list[int] = [1] if by_date else 0.25
    return Protocol(task.name, task.appliances, "seq2point", (known, [test]), split, task.on_watts)


def of_ukdale(path: Path, period: int) -> Protocol:
    """House 1, half a year each for training, search and test."""
    with open_dataset(path) as dataset:
        train, search, test = (
            _read(dataset, 1, UKDALE_APPLIANCES, UKDALE_DATES[i : i + 2], period) for i in range(3)
        )
    return Protocol("UK-DALE", UKDALE_APPLIANCES, "seq2point", ([train, search], [test]), [1], {})


def of_dataport(path: Path) -> Protocol:
    """The first 68 homes that have all five appliances, hourly, split 60/20/20 by home."""
    homes, reason = [], "it has no more"
    with open_dataset(path) as dataset:
        for building in sorted(dataset.buildings):
            try:
                homes.append(_read(dataset, building, DATAPORT_APPLIANCES, DATAPORT_DATES, 3600))
            except ValueError as error:
                reason = f"in building {building}, {error}"
            if len(homes) == DATAPORT_HOMES:
                break
    if len(homes) < 5:
        raise ValueError(f"{path} has {len(homes)} usable homes, and the split needs 5: {reason}")
    n_train, n_known = round(0.6 * len(homes)), round(0.8 * len(homes))
    known, test = homes[:n_known], homes[n_known:]
    name, split = f"Dataport, {len(homes)} homes", list(range(n_train, n_known))
    return Protocol(name, DATAPORT_APPLIANCES, "treecnn", (known, test), split, {})


def _read(
    dataset: Any, number: int, appliances: list[str], dates: list[str], period: int
) -> Building:
    """The rows at which every appliance has a reading."""
    meters = find_meters(lookup.find_building(dataset, number), appliances)
    span = lookup.window(dates[0], dates[1], dataset.metadata["timezone"])
    building = read_building(meters, span, period)
    if building.absent:
        raise ValueError("; ".join(building.absent.values()))
    return building.rows(building.plugs.notna().all(axis=1).to_numpy())


def _arrays(homes: list[Building], appliances: list[str]) -> Arrays:
    rows = TrainingSet()
    rows.add(*training_frames(None, homes, appliances), False)
    return rows.to_arrays()
