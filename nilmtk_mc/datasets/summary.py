"""Saying what was read: the span of a recording, how much of it has readings, and its energy."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from nilmtk import DataSet, ElecMeter

from nilmtk_crf.host.frames import APPARENT, REACTIVE, power_label
from nilmtk_crf.support.durations import in_hours
from nilmtk_crf.support.quiet import quiet
from nilmtk_mc.datasets import lookup
from nilmtk_mc.datasets.names import squash
from nilmtk_mc.datasets.store import ROWS_AT_ONCE, SECOND

JOULES_PER_KWH = 3.6e6
RETURNING_WATTS = -20  # a meter at rest may read a little below zero
LEAST_RETURNING_SHARE = 0.002


class Tally(NamedTuple):
    first: pd.Timestamp
    last: pd.Timestamp
    seconds: float  # that have a reading
    returning_seconds: float
    joules: float


def describe_home(title: object, watts: pd.Series, period: float, notes: Iterable[str]) -> str:
    """The span of some sorted mains readings, the share of it that they cover, and their kWh."""
    kind = {APPARENT: "apparent", REACTIVE: "reactive"}.get(watts.name, "active")
    return _report(title, _in_words([_tally([watts], period, period)], period, kind), notes)


def describe_building(dataset: DataSet, number: int) -> str:
    """A building's mains as it is stored, and its appliances."""
    elec, about_mains = dataset.buildings[number].elec, "no mains"
    if (mains := elec.mains()) is not None:
        period, legs = mains.sample_period(), lookup.parts(mains)
        with quiet():
            tallies = [_tally(_watts(leg), period, leg.device["max_sample_period"]) for leg in legs]
        kind = "active" if "active" in lookup.power_types(mains) else "apparent"
        about_mains = _in_words(tallies, period, kind)
    title = f"Building {lookup.building_title(dataset, number)}"
    return _report(title, about_mains, building_notes(dataset, number))


def building_notes(
    dataset: DataSet, number: int, used: Mapping[str, lookup.Meter] | None = None
) -> list[str]:
    """What a building's converter noted, and the meters that are used and left out."""
    building = dataset.buildings[number]
    names = lookup.appliance_names(building.elec)
    meters = dict(zip(names, lookup.sub_meters(building.elec), strict=True))
    used = meters if used is None else used
    unused = [name for name in meters if not any(meters[name] is one for one in used.values())]
    shown = [_with_raw_name(name, meter) for name, meter in used.items()]
    return [*map(str, building.metadata.get("notes", ())), *appliance_notes(shown, unused)]


def appliance_notes(used: Collection[str], unused: Collection[str]) -> list[str]:
    notes = [f"Appliances: {', '.join(used) or 'none'}"] if used or not unused else []
    return notes + ([f"Meters not used: {', '.join(unused)}"] if unused else [])


def _report(title: object, about_mains: str, notes: Iterable[str]) -> str:
    return "\n  ".join([f"{title}: {about_mains}", *notes])


def _with_raw_name(name: str, meter: lookup.Meter) -> str:
    raw = [str(item.metadata.get("original_name", name)) for item in meter.appliances]
    return name if not raw or squash(name) in map(squash, raw) else f"{name} ({raw[0]})"


def _watts(meter: ElecMeter) -> Iterator[pd.Series]:
    """A meter's power in pieces, since years of seconds may not fit in memory."""
    hdf = meter.store.store
    for start in range(0, hdf.get_storer(meter.key).nrows, ROWS_AT_ONCE):
        readings = hdf.select(meter.key, start=start, stop=start + ROWS_AT_ONCE)
        yield readings[power_label(readings, "mains")]


def _tally(pieces: Iterable[pd.Series], period: float, longest_step: float) -> Tally:
    """A reading stands until the next one, or for one period if a gap follows it."""
    bounds, sums = [], np.zeros(3)
    for piece in pieces:
        if (piece := piece.dropna()).empty:
            continue
        steps = np.r_[np.diff(piece.index.as_unit("ns").asi8) / SECOND, period]
        seconds, watts = np.where(steps <= longest_step, steps, period), piece.to_numpy(float)
        sums += seconds.sum(), seconds[watts < RETURNING_WATTS].sum(), (seconds * watts).sum()
        bounds += [piece.index[0], piece.index[-1]]
    if not bounds:
        raise ValueError("mains has no readings")
    return Tally(min(bounds), max(bounds), *sums)


def _in_words(legs: Sequence[Tally], period: float, kind: str) -> str:
    first, last = min(leg.first for leg in legs), max(leg.last for leg in legs)
    whole = (last - first).total_seconds() + period
    covered = min(whole, *(leg.seconds for leg in legs))
    energy = sum(leg.joules for leg in legs) / JOULES_PER_KWH
    text = f"{first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M}, {kind} mains every {period:.9g} s"
    text += f" on {len(legs)} legs" if len(legs) > 1 else ""
    text += f"\n  Mains: {energy:.2f} {'kWh' if kind == 'active' else 'kVAh'}; "
    text += f"readings cover {np.floor(1000 * covered / whole + 1e-6) / 10:g}% of the span"
    text += f", and {in_hours(whole - covered)} is missing" if whole - covered >= period else ""
    if (share := max(leg.returning_seconds / leg.seconds for leg in legs)) > LEAST_RETURNING_SHARE:
        text += f"\n  Mains is net of solar or other generation: below zero {share:.1%} of the time"
    return text
