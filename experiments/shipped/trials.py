"""A model's predictions in a home that it has not seen, kept so that they can be judged again."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from experiments.awkward import solar
from experiments.shipped.material import DAY
from experiments.shipped.recordings import PERIOD
from nilmtk_crf.base import ArrayDisaggregator
from nilmtk_crf.composite.imprint import imprint
from nilmtk_crf.host import frames, metrics
from nilmtk_crf.support.saving import read_tree, write_tree
from nilmtk_mc.breakdown.findings import Estimate, estimates_of
from nilmtk_mc.datasets.names import MAINS
from nilmtk_mc.datasets.summary import JOULES_PER_KWH

LONG, SHORT = 28, 3  # days in a window
WINDOWS = 3  # of each length in one home, at most
AS_RECORDED, TAKEN_OUT, SOLAR = "as recorded", "taken out", "under solar"


class Trial(NamedTuple):
    """One appliance in one window of one home."""

    home: str
    days: int
    case: str
    appliance: str
    truth: np.ndarray
    likeliest: np.ndarray
    expected: np.ndarray

    def scores(self) -> dict[str, Any]:
        estimate = Estimate(pd.Series(self.likeliest), pd.Series(self.expected))
        known = ~np.isnan(self.truth)
        truth, likeliest, expected = (own[known].astype(float) for own in self[-3:])
        return dict(zip(self._fields[:-3], self, strict=False)) | {
            "ran": bool(estimate.is_on.any()),
            "confidence": estimate.confidence,
            "true kWh": truth.sum() * PERIOD / JOULES_PER_KWH,
            "kWh": expected.sum() * PERIOD / JOULES_PER_KWH,
            "MAE": np.abs(truth - likeliest).mean(),
            "always-off MAE": np.abs(truth).mean(),
            "F1": metrics.on_f1(truth, likeliest, metrics.on_threshold(self.appliance)),
        }


def trials_in(model: ArrayDisaggregator, home: str, table: pd.DataFrame) -> Iterator[Trial]:
    """Each window is predicted alone, as if it were all that a household had."""
    names = list(table.columns.drop(MAINS))
    for days in LONG, SHORT:
        for window in _windows(table, days * DAY):
            yield from predicted(model, home, days, AS_RECORDED, window)
    for seed, window in enumerate(_windows(table, LONG * DAY)):
        yield from predicted(model, home, LONG, SOLAR, solar(window, np.random.default_rng(seed)))
    window = next(_windows(table, LONG * DAY))
    for name in names:
        if window[name].count():
            yield from predicted(model, home, LONG, TAKEN_OUT, _without(window, name))


def predicted(
    model: ArrayDisaggregator, home: str, days: int, case: str, table: pd.DataFrame
) -> Iterator[Trial]:
    for name, own in estimates_of(model, table[[MAINS]]).items():
        if name in table and table[name].count() >= len(table) / 2:
            watts = (s.to_numpy(np.float32) for s in (table[name], own.likeliest, own.expected))
            yield Trial(home, days, case, name, *watts)


def write_trials(path: Path, trials: Iterator[Trial]) -> None:
    write_tree(path, list(map(tuple, trials)))


def read_trials(path: Path) -> list[Trial]:
    return [Trial(*own) for own in read_tree(path)]


def _windows(table: pd.DataFrame, rows: int) -> Iterator[pd.DataFrame]:
    """Spread over the rows that have the most plugs, without overlap."""
    plugs = table.notna().sum(axis=1)
    if (is_full := plugs == plugs.max()).sum() >= rows / 4:
        table = table[is_full]
    count = int(np.clip(len(table) // rows, 1, WINDOWS))
    for first in np.linspace(0, max(len(table) - rows, 0), count, dtype=int):
        yield table[first : first + rows]


def _without(table: pd.DataFrame, name: str) -> pd.DataFrame:
    """The home as it would be if it did not have the appliance."""
    table = table[[MAINS, name]].dropna()
    mains, plug = frames.to_recording([frames.align(frames.columns_of(table), 0)], 1, PERIOD)
    rest = np.maximum(mains.mains - imprint(mains, np.ascontiguousarray(plug[:, 0]))[:, 0], 0)
    return pd.DataFrame({MAINS: rest, name: 0.0}, table.index)
