"""Fixed evaluation tasks, read from a tasks.toml that lies beside its recordings."""

import tomllib
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from nilmtk_crf.host import metrics
from nilmtk_crf.support.params import did_you_mean

MAINS_COLUMNS = {
    "mains": ("power", "active"),
    "mains reactive": ("power", "reactive"),
    "mains current": ("current", ""),
}

Times = tuple[str | None, str | None]  # start and end; None is the recording's own


@dataclass(frozen=True)
class Task:
    name: str
    files: list[Path]  # to train on
    test_file: Path
    timezone: str
    period: int
    train: Times
    test: Times
    appliances: list[str]
    states: dict[str, list[float]]  # scoring states; an appliance without them is on or off
    on_watts: dict[Hashable, float]

    def table(self, part: str) -> pd.DataFrame:
        """The "train" or "test" window, averaged to the task's period."""
        file, *others = self.files if part == "train" else [self.test_file]
        if others:
            raise ValueError(f"{self.name} trains on several homes, which make no single table")
        start, end = getattr(self, part)
        window = read_recording(file, self.timezone)
        if start and end:
            window = window[(window.index >= start) & (window.index < end)]
        return window.resample(f"{self.period}s").mean().dropna()

    def scoring_states(self) -> dict[Hashable, list[float]]:
        """The highest watts of each state but the last, for Acc and TAcc."""
        on = {
            name: np.float32(metrics.on_threshold(name, self.on_watts)) for name in self.appliances
        }
        just_off = {name: [float(np.nextafter(watts, np.float32(0)))] for name, watts in on.items()}
        return {name: self.states.get(name, just_off[name]) for name in self.appliances}


def read_tasks(path: Path, names: list[str] | None = None) -> list[Task]:
    """A `[task.NAME]` has windows of its files, and an `[unseen.NAME]` has whole recordings."""
    document = tomllib.loads(path.read_text())
    tasks = {
        name: task | {"files": [task["file"]], "test_file": task.get("test_file", task["file"])}
        for name, task in document.get("task", {}).items()
    }
    for name, task in document.get("unseen", {}).items():
        whole = {"train": (None, None), "test": (None, None)}
        tasks[name] = task | whole | {"files": task["train"], "test_file": task["test"]}
    for name in names or []:
        if name not in tasks:
            raise ValueError(f"{path} has no task {name!r}.{did_you_mean(name, tasks)}")
    return [
        Task(
            name,
            [path.parent / file for file in task["files"]],
            path.parent / task["test_file"],
            task["timezone"],
            task["period"],
            tuple(task["train"]),
            tuple(task["test"]),
            task["appliances"],
            task.get("states", {}),
            document.get("on_watts", {}),
        )
        for name in names or tasks
        for task in [tasks[name]]
    ]


@cache
def read_recording(path: Path, timezone: str) -> pd.DataFrame:
    table = pd.read_csv(path, index_col="timestamp").astype(np.float32)
    # pandas reads offsets one row at a time, so take the few distinct ones apart.
    clock = pd.to_datetime(table.index.str[:19], utc=True)
    offsets = table.index.str[19:]
    lead = {text: pd.Timestamp(f"2000-01-01 00:00{text}").utcoffset() for text in offsets.unique()}
    return table.set_axis((clock - pd.to_timedelta(offsets.map(lead))).tz_convert(timezone))


def mains_frames(table: pd.DataFrame) -> list[pd.DataFrame]:
    """A table's mains as `disaggregate_chunk` takes them."""
    columns = [column for column in MAINS_COLUMNS if column in table]
    labels = pd.MultiIndex.from_tuples([MAINS_COLUMNS[column] for column in columns])
    return [table[columns].set_axis(labels, axis=1)]


def training_frames(
    table: pd.DataFrame, appliances: list[str]
) -> tuple[list[pd.DataFrame], list[tuple[str, list[pd.DataFrame]]]]:
    """A table as the two arguments of `partial_fit`."""
    label = pd.MultiIndex.from_tuples([MAINS_COLUMNS["mains"]])
    meters = [(name, [table[[name]].set_axis(label, axis=1)]) for name in appliances]
    return mains_frames(table), meters
