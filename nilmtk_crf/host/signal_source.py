"""The mains of every building that 'signal_source' lists, loaded as API loads them."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nilmtk
import pandas as pd

from nilmtk_crf.host import frames
from nilmtk_crf.host.dataset import local_time, open_dataset
from nilmtk_crf.host.meters import parts, period_means, stored_readings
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
    except AttributeError, KeyError, TypeError:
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

    def __init__(self, given: Any) -> None:
        self.given = given
        self._version: Any = None
        self._by_period: dict[int, list[Mains]] = {}

    def __reduce__(self) -> tuple:
        return SignalSource, (self.given,)  # a model travels to a cluster without the readings

    def periods(self) -> list[int]:
        """Those at which mains has been read."""
        return list(self._by_period)

    def mains_at(self, period: int) -> list[Mains]:
        windows = windows_of(self.given)
        version = [(w, w.path.stat().st_mtime_ns, w.path.stat().st_size) for w in windows]
        if version != self._version:
            self._version, self._by_period = version, {}
        if period not in self._by_period:
            self._by_period[period] = [_load(window, period) for window in windows]
        return self._by_period[period]


def _load(window: Window, period: int) -> Mains:
    with quiet(), open_dataset(window.path) as dataset:
        building, zone = dataset.buildings.get(window.building), dataset.metadata["timezone"]
        if building is None or (mains := building.elec.mains()) is None:
            raise ValueError(f"'signal_source' lists {window}, but there are no such mains.")
        # The same window as API's gives the same grid, and the same readings filled forward.
        span = nilmtk.TimeFrame(local_time(window.start, zone), local_time(window.end, zone))
        offered = (set(map(frames.standard_label, leg.available_columns())) for leg in parts(mains))
        quantities = sorted(set.intersection(*offered), key=str)
        wanted = [label for label in quantities if label in QUANTITIES]
        total = period_means(((m, stored_readings(m, span)) for m in parts(mains)), period, wanted)
    labels = frames.appliance_index(list(total))
    return Mains(
        window, pd.DataFrame(total.to_numpy(), frames.timestamps(total), labels), quantities
    )
