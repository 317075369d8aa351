"""A user's own meter export: a table of timestamps, mains and perhaps appliances."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from nilmtk_crf.host.files import PathLike
from nilmtk_mc.datasets import readings, timestamps, zones
from nilmtk_mc.datasets.csv_layout import Layout, read_layout
from nilmtk_mc.datasets.frames import write_dataset
from nilmtk_mc.datasets.names import MAINS
from nilmtk_mc.datasets.source import read_chunks, reading_bar
from nilmtk_mc.errors import about
from nilmtk_mc.files import check_output

SCALES = {"w": 1, "kw": 1000}
LEAST_PEAK_WATTS = 50  # of any home, whereas few reach 50 kW
MOST_RISES = 50  # power does not rise this often without ever falling


def convert_csv(
    input: PathLike,
    output: PathLike,
    *,
    mains_type: str | None = None,
    overwrite: bool = False,
    **options: Any,
) -> None:
    """Convert a meter export to building 1 of a NILMTK file; `options` are `read_meter_csv`'s.

    Local times for which no `timezone` is given are stored as UTC, so they read as written.
    `mains_type` is "active", unless it is given or the header says "apparent" or VA.
    """
    check_output(output, overwrite, [input])
    frame = read_meter_csv(input, **options)
    if frame.index.tz is None:
        frame.index = frame.index.tz_localize("UTC")
    mains_type = mains_type or frame.attrs["mains_type"]
    write_dataset(frame, output, mains_type=mains_type, overwrite=overwrite)


def read_meter_csv(
    path: PathLike,
    *,
    timezone: str | None = None,
    unit: str | None = None,
    mains: str | None = None,
    date_order: str | None = None,
    decimal: str | None = None,
    average_repeats: bool = False,
) -> pd.DataFrame:
    """Read a meter export as watts in "mains" and other columns, sorted by time.

    The options settle what a file leaves open, and an error asks for each when it is needed:
    the `timezone` of local times, the `unit` ("W" or "kW") of columns whose header names none,
    which column is `mains`, the `date_order` ("dmy", "mdy" or "ymd"), the `decimal` mark, and
    whether to average different readings that have one timestamp.

    The frame's `attrs["mains_type"]` is "apparent" if the header says so, else "active".
    """
    for option, value, allowed in [
        ("unit", unit and unit.lower(), ("w", "kw")),
        ("date_order", date_order, timestamps.DATE_ORDERS),
        ("decimal", decimal, (".", ",")),
    ]:
        if value is not None and value not in allowed:
            raise ValueError(f"{option} must be {' or '.join(map(repr, allowed))}, not {value!r}")
    path, timezone = Path(path), timezone and zones.checked_zone(timezone)
    with about(path):
        layout = read_layout(path, mains)
        stamps, frame = _read_rows(path, layout, unit, decimal)
        if frame[MAINS].count() < 2:
            raise ValueError("at least two mains readings are needed")
        if unit is None:
            _check_watts(layout, frame[MAINS])
        frame.index = _place_in_time(stamps, layout.utc, timezone, date_order)
        frame = _merge_repeats(frame, stamps.index, average_repeats)
    frame.attrs["mains_type"] = next(c.quantity for c in layout.columns if c.name == MAINS)
    return frame


def _read_rows(
    path: Path, layout: Layout, unit: str | None, decimal: str | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The dates and clocks, still as text, and the readings; both are indexed by line."""
    columns, stamps, tables = layout.columns, [], []
    owners: dict[int, set[str]] = {position: set() for position in layout.owners}
    for chunk in _chunks(path, layout):
        for position, seen in owners.items():
            seen |= {name.strip() for name in chunk[position].dropna().unique()} - {""}
            if len(seen) > 1:
                first, second, *_ = sorted(seen)
                raise ValueError(
                    f"{layout.header[position]!r} has rows of both {first!r} and {second!r}; "
                    "give each device a column of its own, and each home a file"
                )
        stamp = timestamps.split(chunk[layout.time[0]])
        if len(layout.time) == 2:
            stamp["clock"] = timestamps.split(chunk[layout.time[1]])["clock"]
        cells = [chunk[column.position].cat.remove_unused_categories() for column in columns]
        decimal = decimal or readings.decimal_mark(cells, layout.separator)
        table = {
            column.name: readings.parse(texts, decimal or ".", column.name)
            * (column.scale or SCALES[(unit or "w").lower()])
            for column, texts in zip(columns, cells, strict=True)
        }
        table = pd.DataFrame(table, chunk.index, dtype=np.float32).dropna(how="all")
        stamps.append(stamp.loc[table.index])
        tables.append(table)
    frame = pd.concat(tables)
    joined = {
        half: union_categoricals([stamp[half] for stamp in stamps]) for half in ("date", "clock")
    }
    return pd.DataFrame(joined, frame.index), frame


def _chunks(path: Path, layout: Layout) -> Iterator[pd.DataFrame]:
    """Rows of text, without comments, totals and repeats of the header."""
    # One column to spare shows rows that an unquoted decimal comma has shifted.
    width = len(layout.header) + 1
    with reading_bar([path]) as bar:
        for chunk in read_chunks(
            path,
            bar,
            width,
            sep=layout.separator,
            skiprows=layout.lines_above_data,
            names=range(width),
            dtype="category",
            keep_default_na=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            encoding="utf-8-sig",
        ):
            if not isinstance(chunk.index, pd.RangeIndex):
                raise ValueError("the rows have more cells than the header has names")
            chunk.index += layout.lines_above_data + 1
            stamps = chunk[layout.time[0]].cat
            remarks = stamps.categories.astype(str).str.match(r"\s*#|\D*[^\d\s]\D*$")
            chunk = chunk[~np.r_[remarks, False][stamps.codes.to_numpy()]]
            spare = chunk[width - 1].cat.remove_unused_categories()
            if (extra := spare.cat.categories.astype(str).str.strip() != "").any():
                timestamps.refuse(spare, extra, "is beyond the last column of the header")
            yield chunk


def _check_watts(layout: Layout, mains: pd.Series) -> None:
    """Columns without a unit are taken as watts, unless the file suggests otherwise."""
    unmarked = [column.name for column in layout.columns if column.scale is None]
    if unmarked and any(column.scale == SCALES["kw"] for column in layout.columns):
        raise ValueError(
            f"{unmarked[0]!r} has no unit, and other columns are kW; use --unit kW or W"
        )
    if MAINS in unmarked and 0 < (peak := mains.abs().max()) < LEAST_PEAK_WATTS:
        raise ValueError(f"mains peaks at {peak:g}, which looks like kW; use --unit kW or W")
    if MAINS in unmarked and _only_counts_up(mains.dropna()):
        raise ValueError("mains only counts up, like a meter's energy; if it is power, use --unit")


def _only_counts_up(readings: pd.Series) -> bool:
    """In a file that has either its oldest or its newest row first."""
    steady = readings.is_monotonic_increasing or readings.is_monotonic_decreasing
    return steady and readings.nunique() > MOST_RISES


def _place_in_time(
    stamps: pd.DataFrame, utc: bool, timezone: str | None, date_order: str | None
) -> pd.DatetimeIndex:
    nanoseconds, offsets = timestamps.parse(stamps, date_order)
    times = pd.DatetimeIndex(nanoseconds.view("M8[ns]"))
    if offsets is None and utc:
        offsets = np.zeros(len(times), np.int64)
    if offsets is None:
        return zones.localize(times, timezone) if timezone else times
    times = times.tz_localize("UTC")
    return times.tz_convert(timezone or zones.zone_with_offsets(times, offsets))


def _merge_repeats(frame: pd.DataFrame, lines: pd.Index, average: bool) -> pd.DataFrame:
    frame = frame.rename_axis("timestamp")
    repeated = frame.index.duplicated(keep=False)
    if not repeated.any():
        return frame.sort_index()
    groups = frame[repeated].groupby(level=0)
    differ = (groups.max() > groups.min()).any(axis=1)
    if differ.any() and not average:
        time = differ.idxmax()
        first, second = lines[frame.index == time][:2]
        clock_change = "if the clocks went back, give --timezone; " if time.tz is None else ""
        raise ValueError(
            f"lines {first} and {second} are both at {time} but the readings there differ; "
            f"{clock_change}to take their mean, use --average-repeats"
        )
    merged = groups.mean() if average else groups.first()
    return pd.concat([frame[~repeated], merged]).sort_index()
