"""Homes from a CSV or a NILMTK file, on a regular grid and ready for a model."""

from collections.abc import Sequence
from functools import reduce
from operator import add
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import tables
from nilmtk import DataSet, TimeFrame

from nilmtk_crf.host.dataset import open_dataset
from nilmtk_crf.host.quiet import quiet
from nilmtk_mc.datasets import lookup
from nilmtk_mc.datasets.meter_csv import read_meter_csv
from nilmtk_mc.datasets.names import MAINS, MAINS_SIGNALS, find_column
from nilmtk_mc.datasets.store import ACTIVE, Metadata, meter_device
from nilmtk_mc.errors import about

USUAL_PERIOD = 60
SIGNALS = [ACTIVE, ("power", "apparent"), ("power", "reactive"), ("current", "")]


class Home(NamedTuple):
    mains: pd.DataFrame  # with NILMTK's column labels
    appliances: dict[str, pd.Series]


class Request(NamedTuple):
    appliances: Sequence[str] | None  # None for all of them
    start: str | None
    end: str | None
    period: float | None  # None for a minute, or the data's own if that is longer


def read_homes(
    path: Path, buildings: Sequence[int] | None, request: Request, csv_options: dict[str, Any]
) -> list[Home]:
    """Buildings of a NILMTK file, or the home of a file that has only one."""
    if not path.is_file():
        raise FileNotFoundError(f"there is no file {path}")
    if not tables.is_hdf5_file(path):
        if buildings:
            raise ValueError(f"{path} is a CSV file, which has no buildings to choose from")
        frame = read_meter_csv(path, **csv_options)
        with about(path):
            return [_from_table(frame, request)]
    if given := [option for option, value in csv_options.items() if value]:
        raise ValueError(f"--{given[0].replace('_', '-')} is for CSV files, and {path} is HDF5")
    with open_dataset(path) as dataset, about(path):
        if not buildings and len(dataset.buildings) != 1:
            raise ValueError(f"choose with --building among {lookup.building_titles(dataset)}")
        return _from_dataset(dataset, buildings or list(dataset.buildings), request)


def _from_table(frame: pd.DataFrame, request: Request) -> Home:
    span = lookup.window(request.start, request.end, frame.index.tz)
    device = meter_device(frame[MAINS].dropna().index.asi8, [ACTIVE])
    inside = frame[slice(*(t and frame.index.searchsorted(t) for t in (span.start, span.end)))]
    if inside[MAINS].count() < 2:
        raise lookup.empty_window(MAINS, span, frame.index[0], frame.index[-1])
    grid = _on_grid(inside, device, request.period or max(USUAL_PERIOD, device["sample_period"]))
    signals = {
        name: kind for name, kind in ({MAINS: ACTIVE} | MAINS_SIGNALS).items() if name in grid
    }
    mains = grid[list(signals)].set_axis(pd.MultiIndex.from_tuples(signals.values()), axis=1)
    metered = [name for name in grid if name not in signals and grid[name].count()]
    names = metered if request.appliances is None else request.appliances
    return Home(mains[grid[MAINS].notna()], {n: grid[find_column(metered, n)] for n in names})


def _from_dataset(dataset: DataSet, buildings: Sequence[int], request: Request) -> list[Home]:
    elecs = {number: lookup.find_building(dataset, number) for number in buildings}
    names = request.appliances
    if names is None:
        first, *others = [lookup.appliance_names(elec) for elec in elecs.values()]
        names = [name for name in first if all(name in other for other in others)]
    span = lookup.window(request.start, request.end, dataset.metadata["timezone"])
    meters = {}
    for number, elec in elecs.items():
        with about(f"building {number}"):
            meters[number] = lookup.find_mains(elec), lookup.find_meters(elec, names)
    own_period = max(mains.sample_period() for mains, _ in meters.values())
    period = request.period or max(USUAL_PERIOD, own_period)

    homes = []
    for number, (mains, appliances) in meters.items():
        with about(f"building {number}"):
            signals = _load(mains, MAINS, span, period)
            watts = {
                name: _load(meter, name, span, period).iloc[:, 0]
                for name, meter in appliances.items()
            }
        homes.append(Home(signals, watts))
    return homes


def _load(meter: lookup.Meter, what: str, span: TimeFrame, period: float) -> pd.DataFrame:
    """Active power first, else apparent. The legs of a supply are added where all have readings."""
    legs = []
    for part in lookup.parts(meter):
        lookup.readings_within(part, span, what)
        with quiet():
            readings = part.store.store.select(part.key, span.query_terms("span"))
        columns = [kind for kind in SIGNALS if kind in list(readings.columns)]
        legs.append(_on_grid(readings[columns].sort_index(), part.device, period))
    total = reduce(add, legs)
    return total[total.iloc[:, 0].notna()]


def _on_grid(readings: pd.DataFrame, device: Metadata, period: float) -> pd.DataFrame:
    """Means over each period. A reading is held across jitter, but not across a gap."""
    own = device["sample_period"]
    if own > 1.5 * period:
        raise ValueError(f"a reading every {own} s is too few for a period of {period:g} s")
    readings = readings[~readings.index.duplicated()]
    # Grouping, unlike resampling, takes no memory for the length of a gap.
    step = pd.Timedelta(seconds=period)
    starts = readings.index - pd.to_timedelta(readings.index.asi8 % step.value)
    means = readings.groupby(starts).mean()
    jitter = pd.Timedelta(seconds=max(device["max_sample_period"], own) - min(own, period))
    after = (means.index + step).difference(means.index)[:-1]
    held = readings.reindex(after, method="ffill", tolerance=jitter).dropna(how="all")
    return pd.concat([means, held]).sort_index() if len(held) else means
