"""Homes from a CSV or a NILMTK file, on a regular grid and ready for a model."""

from collections.abc import Sequence
from contextlib import suppress
from functools import reduce
from operator import add
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import tables
from nilmtk import DataSet, TimeFrame

from nilmtk_crf.host.dataset import open_dataset
from nilmtk_crf.host.frames import ACTIVE, power_column, power_label
from nilmtk_mc.datasets import lookup, summary
from nilmtk_mc.datasets.exports import read_meter_csv
from nilmtk_mc.datasets.names import MAINS, MAINS_SIGNALS, find_name, usual_name, usual_names
from nilmtk_mc.datasets.store import Metadata, meter_device
from nilmtk_mc.datasets.strays import refuse_strays
from nilmtk_mc.user_files.errors import about

USUAL_PERIOD = 60
COARSEST = 1.5  # periods between readings that can still fill a grid


class Home(NamedTuple):
    mains: pd.DataFrame  # with NILMTK's column labels
    appliances: dict[str, pd.Series]  # by usual name, as in experiments
    summary: str  # what was read, for the user
    period: float


class Request(NamedTuple):
    appliances: Sequence[str] | None  # None for all that any building has
    start: str | None
    end: str | None
    period: float | None  # None for a minute, or the data's own if that is longer
    or_coarser: bool = False  # whether data too coarse for `period` comes at its own

    def period_for(self, own: float) -> float:
        if self.period is None:
            return max(USUAL_PERIOD, own)
        return own if self.or_coarser and own > COARSEST * self.period else self.period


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
            return [_from_table(frame, request, path)]
    if given := [option for option, value in csv_options.items() if value]:
        raise ValueError(f"--{given[0].replace('_', '-')} is for CSV files, and {path} is HDF5")
    with open_dataset(path) as dataset, about(path):
        if not buildings and len(dataset.buildings) != 1:
            raise ValueError(f"choose with --building among {lookup.building_titles(dataset)}")
        return _from_dataset(dataset, buildings or list(dataset.buildings), request)


def _from_table(frame: pd.DataFrame, request: Request, path: Path) -> Home:
    span = lookup.window(request.start, request.end, frame.index.tz)
    device = meter_device(frame[MAINS].dropna().index.asi8, [ACTIVE])
    first, stop = (time and frame.index.searchsorted(time) for time in (span.start, span.end))
    inside = frame[first:stop]
    if inside[MAINS].count() < 2:
        raise lookup.empty_window(MAINS, span, frame.index[0], frame.index[-1])
    period = request.period_for(device["sample_period"])
    # Local hours, days and months do not lie on a grid of UTC.
    is_by_calendar = request.or_coarser and period != request.period and period >= 3600
    grid = inside if is_by_calendar else _on_grid(inside, device, period)
    labels = {MAINS: ("power", frame.attrs["mains_type"]), **MAINS_SIGNALS}
    signals = {name: label for name, label in labels.items() if name in grid}
    mains = grid[list(signals)].set_axis(pd.MultiIndex.from_tuples(signals.values()), axis=1)
    renamed = usual_names(name for name in grid if name not in signals)
    metered = {name: grid[column] for column, name in renamed.items() if grid[column].count()}
    if request.appliances is not None:
        wanted = [find_name(metered, name) for name in request.appliances]
        metered = {name: metered[name] for name in wanted}
    mains, unused = mains[grid[MAINS].notna()], [n for n in renamed.values() if n not in metered]
    notes = [*frame.attrs.get("notes", ()), *summary.appliance_notes(metered, unused)]
    told = summary.describe_home(path, power_column(mains, MAINS), period, notes)
    return Home(mains, metered, told, period)


def _from_dataset(dataset: DataSet, buildings: Sequence[int], request: Request) -> list[Home]:
    elecs = {number: lookup.find_building(dataset, number) for number in buildings}
    span = lookup.window(request.start, request.end, dataset.metadata["timezone"])
    wanted, meters = request.appliances, {}
    for number, elec in elecs.items():
        with about(f"building {number}"):
            names = lookup.appliance_names(elec) if wanted is None else wanted
            meters[number] = lookup.find_mains(elec), *lookup.find_plugs(elec, names)
    for name in wanted or ():
        if all(name in absent for *_, absent in meters.values()):
            first, (*_, absent) = next(iter(meters.items()))
            raise ValueError(f"building {first}: {absent[name]}")
    own_period = max(mains.sample_period() for mains, *_ in meters.values())
    period = request.period_for(own_period)

    homes = []
    for number, (mains, plugs, _) in meters.items():
        with about(f"building {number}"):
            signals = _load(mains, MAINS, span, period)
            watts, used = {}, {}
            for name, meter in plugs.items():
                with suppress(lookup.NoReadings):
                    watts[usual_name(name)] = power_column(_load(meter, name, span, period), name)
                    used[name] = meter
            title = f"Building {lookup.building_title(dataset, number)}"
            notes = summary.building_notes(dataset, number, used)
            told = summary.describe_home(title, power_column(signals, MAINS), period, notes)
            homes.append(Home(signals, watts, told, period))
    for name in wanted or ():
        if not any(usual_name(name) in home.appliances for home in homes):
            raise ValueError(f"{name!r} has no readings in the window; see --start and --end")
    return homes


def _load(meter: lookup.Meter, what: str, span: TimeFrame, period: float) -> pd.DataFrame:
    """Power and current. The legs of a supply are added where all have readings."""
    legs = []
    for part in lookup.parts(meter):
        readings = lookup.readings_within(part, span, what)
        useful = readings.columns.get_level_values(0).isin(["power", "current"])
        readings = readings.loc[:, useful]
        if what == MAINS:
            refuse_strays(readings.index, lambda _: what, "leave it out with --start or --end")
        legs.append(_on_grid(readings, part.device, period))
    total = reduce(add, legs)
    return total[total[power_label(total, what)].notna()]


def _on_grid(readings: pd.DataFrame, device: Metadata, period: float) -> pd.DataFrame:
    """Means over each period. A reading is held across jitter, but not across a gap."""
    own = device["sample_period"]
    if own > COARSEST * period:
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
