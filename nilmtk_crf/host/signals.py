"""Mains quantities besides power, such as current.

API hands a model power alone, and nothing in a frame names its building. So a signal that the
frame lacks is read from the experiment's files, from the one building whose power is the frame's.
"""

import logging
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import nilmtk
import numpy as np
import pandas as pd

from nilmtk_crf.host import frames
from nilmtk_crf.host.dataset import open_dataset
from nilmtk_crf.host.params import Param
from nilmtk_crf.host.quiet import quiet

log = logging.getLogger(__name__)

LABELS = {"current": ("current", ""), "reactive": frames.REACTIVE, "apparent": frames.APPARENT}
PARTS = ("train", "test")


def _are_names(value: Any) -> bool:
    if not isinstance(value, list | tuple):
        return False
    known = all(isinstance(name, str) and name in LABELS for name in value)
    return known and len(set(value)) == len(value)


def _is_source(value: Any) -> bool:
    try:
        return bool(_windows(value))
    except (AttributeError, KeyError, TypeError):
        return False


PARAMS = {
    "extra_signals": Param(
        (), f"a list of different names from {list(LABELS)}", _are_names, tuple(LABELS)
    ),
    "signal_source": Param(
        None, "{'train': ..., 'test': ...} with the experiment's own dicts", _is_source
    ),
}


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
    readings: pd.DataFrame  # on nanoseconds since 1970; power and signals under their labels
    quantities: list[Hashable]  # all that the meter has


def mains_signals(
    frame: pd.DataFrame, prefer: Hashable, names: Sequence[str], source: Any
) -> pd.DataFrame:
    """A frame on the same index: the power column under its own label, then each named signal."""
    extra = [LABELS[name] for name in names]
    if frame.empty:
        return pd.DataFrame(index=frame.index, columns=range(1 + len(extra)), dtype="float32")
    own = [_standard(label) for label in frame.columns]
    besides = [label for label in frame.columns if _standard(label) in extra]
    power = frames.power_label(frame, "the mains", prefer, besides)
    columns = {power: frame.iloc[:, list(frame.columns).index(power)]}
    columns |= {label: frame.iloc[:, own.index(label)] for label in extra if label in own}
    missing = [name for name in names if LABELS[name] not in own]
    if missing and source is None:
        raise ValueError(
            f"The mains have {list(frame.columns)}, but not {missing}. Add the columns "
            f"{[LABELS[name] for name in missing]}, or under API give the model 'signal_source': "
            "{'train': ..., 'test': ...} with the experiment's own dicts."
        )
    if missing:
        columns |= _read(columns[power], missing, _windows(source))
    arrays = dict(enumerate(columns[label].array for label in [power, *extra]))
    table = pd.DataFrame(arrays, frame.index, copy=False)
    table.columns = frames.appliance_index([power, *extra])
    return table


def _standard(label: Hashable) -> Hashable:
    """Data sets give current the type "", None or "apparent"."""
    quantity = label[0] if isinstance(label, tuple) and label else label
    return LABELS["current"] if quantity == "current" else label


def _windows(source: Mapping[str, Any]) -> tuple[Window, ...]:
    listed = (
        Window(Path(dataset["path"]).absolute(), building, span["start_time"], span["end_time"])
        for part in PARTS
        if part in source
        for dataset in source[part]["datasets"].values()
        for building, span in dataset["buildings"].items()
    )
    return tuple(dict.fromkeys(listed))


def _read(
    power: pd.Series, names: list[str], windows: tuple[Window, ...]
) -> dict[Hashable, pd.Series]:
    """The named signals on the index of `power`, from the building that drew that power."""
    labels, times = [LABELS[name] for name in names], frames.timestamps(power)
    known = frames.align([power], 0)
    matches = _matches(power, known, windows) if len(known.times) else []
    if not matches:
        _refuse_unless_a_scrap(known, windows)
        return {label: pd.Series(np.nan, power.index, np.float32) for label in labels}
    for mains in matches:
        for name in names:
            if LABELS[name] not in mains.readings:
                raise ValueError(
                    f"The mains of {mains.window} have no {name!r}. They have {mains.quantities}."
                )
            if mains.readings[LABELS[name]].reindex(known.times).isna().all():
                raise ValueError(f"The mains of {mains.window} have no {name!r} at these times.")
    first, *others = matches
    for other in others:
        same_meter = str(other.window) == str(first.window)
        ours, theirs = (mains.readings[labels].reindex(known.times) for mains in (first, other))
        if not same_meter and not ours.equals(theirs):
            raise ValueError(
                f"These mains could be {first.window} or {other.window}: both have this power, "
                f"but their {names} differ. List only one in 'signal_source'."
            )
    return {label: first.readings[label].reindex(times) for label in labels}


def _refuse_unless_a_scrap(known: frames.Readings, windows: tuple[Window, ...]) -> None:
    if len(known.times) > 2:
        listed = "; ".join(f"{w} from {w.start} to {w.end}" for w in windows[:5])
        raise ValueError(
            "No building in 'signal_source' has the power of these mains, so their extra signals "
            f"are unknown. It lists {listed}{' and more' if len(windows) > 5 else ''}. Give it "
            "the experiment's own 'train' and 'test' dicts, and turn off 'artificial_aggregate'."
        )
    # Chunk-wise API leaves scraps that are all edge, and nothing can show whose they are.
    if len(known.times):
        log.warning("%d rows of mains match no building and count as missing", len(known.times))


def _matches(power: pd.Series, known: frames.Readings, windows: tuple[Window, ...]) -> list[Mains]:
    paths = {window.path for window in windows}
    stamps = frozenset((path, path.stat().st_mtime_ns, path.stat().st_size) for path in paths)
    loaded = _by_period(windows, stamps)
    steps = np.rint(frames.steps_between(power)).astype(int)
    # A few rows do not show their period, so the periods met before are tried first.
    for period in dict.fromkeys([*loaded, int(np.gcd.reduce(steps))]):
        if period and period not in loaded:
            loaded[period] = _load(windows, period)
        matches = [mains for mains in loaded.get(period, []) if _drew(mains, power.name, known)]
        if matches:
            return matches
    return []


def _drew(mains: Mains, label: Hashable, known: frames.Readings) -> bool:
    """Whether a building's power equals the frame's at every row that API cannot have cut."""
    index = mains.readings.index
    if not len(index) or known.times[0] < index[0] or known.times[-1] > index[-1]:
        return False
    watts = known.values[:, 0]
    # A chunk's first and last rows average part of a period, and the first may be filled forward.
    inner = slice(int(np.argmax(watts != watts[0])), -1)
    rows = inner if inner.start and len(watts[inner]) else slice(None)
    kinds = [frames.ACTIVE, frames.APPARENT]
    return any(
        np.allclose(mains.readings[kind].reindex(known.times[rows]), watts[rows], rtol=1e-6)
        for kind in ([label] if label in kinds else kinds)
        if kind in mains.readings
    )


@lru_cache(maxsize=1)
def _by_period(windows: tuple[Window, ...], stamps: frozenset) -> dict[int, list[Mains]]:
    """Where the latest source's mains are kept, until it or one of its files changes."""
    return {}


def _load(windows: tuple[Window, ...], period: int) -> list[Mains]:
    found = []
    for path in dict.fromkeys(window.path for window in windows):
        with quiet(), open_dataset(path) as dataset:
            found += [_load_mains(dataset, w, period) for w in windows if w.path == path]
    return found


def _site_meters(dataset: nilmtk.DataSet, window: Window) -> list[nilmtk.ElecMeter]:
    building = dataset.buildings.get(window.building)
    mains = building.elec.mains() if building else None
    if mains is None:
        raise ValueError(f"'signal_source' lists {window}, but there are no such mains.")
    return mains.meters if isinstance(mains, nilmtk.MeterGroup) else [mains]


def _load_mains(dataset: nilmtk.DataSet, window: Window, period: int) -> Mains:
    # The same window as API's gives the same grid, and the same readings filled forward.
    dataset.set_window(window.start, window.end)
    meters = _site_meters(dataset, window)
    offered = [
        {_standard(column): column for column in sorted(meter.available_columns(), key=str)}
        for meter in meters
    ]
    quantities = sorted(set.intersection(*map(set, offered)), key=str)
    wanted = [label for label in quantities if label in (frames.ACTIVE, *LABELS.values())]
    total = pd.DataFrame(index=[], columns=frames.appliance_index(wanted), dtype=np.float32)
    # One leg at a time: a MeterGroup loses a column that has no type, as current often has not.
    for meter, own in zip(meters, offered, strict=True):
        leg = next(meter.load(columns=[own[label] for label in wanted], sample_period=period), None)
        if leg is not None and not leg.empty:
            labels = frames.appliance_index([_standard(label) for label in leg.columns])
            leg = pd.DataFrame(leg.to_numpy(np.float32), frames.timestamps(leg), labels)
            total = leg if total.empty else total.add(leg, fill_value=0)
    return Mains(window, total, quantities)
