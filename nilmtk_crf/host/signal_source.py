"""The mains of every building that 'signal_source' lists, loaded as API loads them."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nilmtk
import numpy as np
import pandas as pd

from nilmtk_crf.host import frames
from nilmtk_crf.host.dataset import local_time, open_dataset
from nilmtk_crf.support.quiet import quiet

QUANTITIES = (frames.ACTIVE, frames.APPARENT, frames.REACTIVE, frames.CURRENT)


@dataclass(frozen=True)
class Window:
    """One building's entry in an experiment's "train" or "test" dict."""

    path: Path
    building: Hashable
    start: Hashable
    end: Hashable

    def __str__(self) -> str:
        return f"building {self.building} of {self.path}"


@dataclass(frozen=True)
class Mains:
    window: Window
    readings: pd.DataFrame  # on nanoseconds since 1970; those of QUANTITIES that the meter has
    quantities: list[Hashable]  # all that the meter has


def is_source(value: Any) -> bool:
    try:
        return bool(windows_of(value))
    except (AttributeError, KeyError, TypeError):
        return False


def windows_of(source: Mapping[str, Any]) -> tuple[Window, ...]:
    listed = (
        Window(Path(dataset["path"]).absolute(), building, span["start_time"], span["end_time"])
        for part in ("train", "test")
        if part in source
        for dataset in source[part]["datasets"].values()
        for building, span in dataset["buildings"].items()
    )
    return tuple(dict.fromkeys(listed))


class SignalSource:
    """One model's 'signal_source'. It keeps what it has read, until a window or a file changes."""

    def __init__(self, parts: Any) -> None:
        self.parts = parts
        self._version: Any = None
        self._by_period: dict[int, list[Mains]] = {}

    def __reduce__(self) -> tuple:
        return SignalSource, (self.parts,)  # a model travels to a cluster without the readings

    @property
    def windows(self) -> tuple[Window, ...]:
        return windows_of(self.parts)

    def periods(self) -> list[int]:
        """Those at which mains has been read."""
        return list(self._by_period)

    def mains_at(self, period: int) -> list[Mains]:
        version = [(w, w.path.stat().st_mtime_ns, w.path.stat().st_size) for w in self.windows]
        if version != self._version:
            self._version, self._by_period = version, {}
        if period not in self._by_period:
            self._by_period[period] = _load(self.windows, period)
        return self._by_period[period]


def _load(windows: tuple[Window, ...], period: int) -> list[Mains]:
    found = []
    for path in dict.fromkeys(window.path for window in windows):
        with quiet(), open_dataset(path) as dataset:
            found += [_load_mains(dataset, w, period) for w in windows if w.path == path]
    return found


def _load_mains(dataset: nilmtk.DataSet, window: Window, period: int) -> Mains:
    # The same window as API's gives the same grid, and the same readings filled forward.
    bounds = (local_time(time, dataset.metadata["timezone"]) for time in (window.start, window.end))
    dataset.store.window = nilmtk.TimeFrame(*bounds)
    meters = _site_meters(dataset, window)
    offered = [
        {frames.standard_label(label): label for label in sorted(m.available_columns(), key=str)}
        for m in meters
    ]
    quantities = sorted(set.intersection(*map(set, offered)), key=str)
    wanted = [label for label in quantities if label in QUANTITIES]
    total = pd.DataFrame(index=[], columns=frames.appliance_index(wanted), dtype=np.float32)
    # One leg at a time: a MeterGroup loses a column that has no type, as current often has not.
    for meter, own in zip(meters, offered, strict=True):
        leg = next(meter.load(columns=[own[label] for label in wanted], sample_period=period), None)
        if leg is not None and not leg.empty:
            labels = frames.appliance_index(list(map(frames.standard_label, leg.columns)))
            leg = pd.DataFrame(leg.to_numpy(np.float32), frames.timestamps(leg), labels)
            total = leg if total.empty else total.add(leg, fill_value=0)
    return Mains(window, total, quantities)


def _site_meters(dataset: nilmtk.DataSet, window: Window) -> list[nilmtk.ElecMeter]:
    building = dataset.buildings.get(window.building)
    mains = building.elec.mains() if building else None
    if mains is None:
        raise ValueError(f"'signal_source' lists {window}, but there are no such mains.")
    return mains.meters if isinstance(mains, nilmtk.MeterGroup) else [mains]
