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


@dataclass(frozen=True)
class Task:
    name: str
    file: Path
    test_file: Path
    timezone: str
    period: int
    train: tuple[str, str]
    test: tuple[str, str]
    appliances: list[str]
    states: dict[str, list[float]]  # scoring states; an appliance without them is on or off
    on_watts: dict[Hashable, float]

    def table(self, part: str) -> pd.DataFrame:
        """The "train" or "test" window, averaged to the task's period."""
        start, end = getattr(self, part)
        whole = read_recording(self.file if part == "train" else self.test_file, self.timezone)
        window = whole[(whole.index >= start) & (whole.index < end)]
        return window.resample(f"{self.period}s").mean().dropna()

    def scores(self, truth: pd.DataFrame, predicted: pd.DataFrame) -> dict[str, float]:
        """MAE, F1 and SAE as means over appliances; Acc and TAcc in per cent."""
        names = list(truth.columns)
        on = {name: metrics.on_threshold(name, self.on_watts) for name in names}
        just_off = {name: [np.nextafter(np.float32(on[name]), np.float32(0))] for name in names}
        states: dict = just_off | self.states
        pairs = [(truth[name], predicted[name]) for name in names]
        return {
            "MAE": float(np.mean([(t - p).abs().mean() for t, p in pairs])),
            "F1": pd.Series([metrics.on_f1(t, p, on[t.name]) for t, p in pairs]).mean(),
            "SAE": pd.Series([metrics.sae(t, p) for t, p in pairs]).mean(),
            "Acc": 100 * float(np.mean([metrics.right_states(t, p, states) for t, p in pairs])),
            "TAcc": 100 * metrics.total_accuracy(truth, predicted, states),
        }

    def report(self, truth: pd.DataFrame, predicted: pd.DataFrame) -> dict:
        errors = (truth - predicted).abs().mean().to_dict()
        return self.scores(truth, predicted) | {"by appliance": errors}


def read_tasks(path: Path, names: list[str] | None = None) -> list[Task]:
    document = tomllib.loads(path.read_text())
    for name in names or []:
        if name not in document["task"]:
            raise ValueError(f"{path} has no task {name!r}.{did_you_mean(name, document['task'])}")
    return [
        Task(
            name,
            path.parent / task["file"],
            path.parent / task.get("test_file", task["file"]),
            task["timezone"],
            task["period"],
            tuple(task["train"]),
            tuple(task["test"]),
            task["appliances"],
            task.get("states", {}),
            document.get("on_watts", {}),
        )
        for name in names or document["task"]
        for task in [document["task"][name]]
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
