"""The readings of each sensor: a column of a wide file, or some rows of a long one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytz

from nilmtk_mc.datasets import strays, zones
from nilmtk_mc.datasets.exports import times, titles
from nilmtk_mc.datasets.exports.layout import MAX_COLUMNS, Layout
from nilmtk_mc.datasets.exports.options import Options
from nilmtk_mc.datasets.exports.table import MARKED_MISSING, MISSING, UNREADABLE, Table
from nilmtk_mc.datasets.names import squash

NO_UNIT = MISSING | {""}
LEAST_REPEATED_SHARE = 0.2  # more repeated timestamps than this are no accident


@dataclass(eq=False)
class Sensor:
    title: titles.Title
    rows: pd.DataFrame  # by line: "time", "value" and, if the file gives ends, "seconds"
    unreadable: pd.Series  # the text of cells that are no number, by line

    @property
    def has_readings(self) -> bool:
        """Cells such as "1.5 kW" count, so that they are refused and not passed over."""
        has_digits = self.unreadable.str.contains(r"\d")
        return bool(np.isfinite(self.rows["value"]).any() or has_digits.any())

    def readings(self, unit: titles.Unit, average_repeats: bool) -> pd.DataFrame:
        """The "value" (NaN if it is marked as missing) and any "seconds", sorted by time."""
        problem = f"in column {self.title.text!r} is not a reading"
        times.refuse(self.unreadable, self.unreadable.notna(), problem)
        columns = {name: cells.to_numpy() for name, cells in self.rows.items() if name != "time"}
        if (marked := columns["value"] == MARKED_MISSING).any():
            columns["value"] = np.where(marked, np.nan, columns["value"])
        rows = pd.DataFrame(columns, pd.DatetimeIndex(self.rows["time"], copy=False), copy=False)
        if (np.diff(rows.index.asi8) > 0).all():
            return rows
        groups = rows.groupby(level=0)
        differ = groups["value"].max() > groups["value"].min()
        if not differ.any():
            return groups.mean()
        time = differ.idxmax()
        first, second = self.rows.index[self.rows["time"] == time][:2]
        problem = f"lines {first} and {second} are both at {time} but the readings there differ; "
        # The mean of many rows of energy would be a fraction of what was used.
        is_summed = unit.quantity == "energy" and not rows["value"].is_monotonic_increasing
        is_daily = (differ.index == differ.index.normalize()).all()
        if differ.mean() > LEAST_REPEATED_SHARE and (is_summed or is_daily):
            raise ValueError(problem + "give each row its own time of day, such as 14:30:10")
        if not average_repeats:
            clock_change = "if the clocks went back, give --timezone; " if time.tz is None else ""
            raise ValueError(f"{problem}{clock_change}to take their mean, use --average-repeats")
        return groups.mean()


def find_sensors(layout: Layout, table: Table, options: Options) -> list[Sensor]:
    clock = _clock_times(table.stamps, options)
    rows, local_zone, zone = _timed_rows(layout, table, clock, options)
    sensors = []
    owners = list(_owners(layout, table, clock))
    for owner, unit, positions in owners:
        own = rows.iloc[positions]
        if local_zone:
            placed = zones.localize(pd.DatetimeIndex(own["time"]), local_zone)
            own = own.assign(time=placed.tz_convert(zone))
        for at, values in table.numbers.iloc[positions].items():
            title = titles.read_title(_title(layout.header[at], owner, unit, len(owners) > 1))
            # The columns of a wide file share one copy of the times.
            said = pd.concat([own, values.rename("value")], axis=1, copy=False)
            said = said.dropna(subset="value") if values.hasnans else said
            if len(said) or len(owners) == 1:
                bad = said.index[said["value"] == UNREADABLE]
                sensors.append(Sensor(title, said, table.unreadable[at].loc[bad]))
    return sensors


def _clock_times(stamps: pd.DataFrame, options: Options) -> pd.DatetimeIndex:
    clock = times.clock_times(stamps, options.date_order)
    strays.refuse_strays(
        clock.sort_values(), lambda t: f"line {stamps.index[clock == t][0]}", "correct or remove it"
    )
    return clock


def _timed_rows(
    layout: Layout, table: Table, clock: pd.DatetimeIndex, options: Options
) -> tuple[pd.DataFrame, str | None, str | None]:
    """Each row's time and length; the zone in which to place local times; that of the result."""
    rows = pd.DataFrame({"time": clock}, table.stamps.index)
    offsets = table.stamps["offset"]
    if table.ends is not None:
        ends = _clock_times(table.ends, options)
        seconds = (ends - clock).total_seconds() - (table.ends["offset"] - offsets).fillna(0)
        rows["seconds"] = seconds.where(seconds > 0, seconds + 86400)  # 23:30 to 00:00
    titled_zone, titled_offset = _zone_in_title(layout.time_title)
    offsets = offsets.fillna(titled_offset)
    if offsets.isna().all():
        return rows, titled_zone or options.timezone, options.timezone or titled_zone
    if offsets.hasnans:
        raise ValueError(f"line {offsets.isna().idxmax()} has no UTC offset, but other times do")
    instants = (clock - pd.to_timedelta(offsets.to_numpy(np.int64), unit="s")).tz_localize("UTC")
    zone = options.timezone or titled_zone or zones.zone_with_offsets(instants, offsets.to_numpy())
    return rows.assign(time=instants.tz_convert(zone)), None, zone


def _zone_in_title(title: str) -> tuple[str | None, float]:
    """A zone such as America/New_York, or else the seconds of "UTC" or "GMT+1"."""
    named = [zone for zone in pytz.all_timezones if "/" in zone and squash(zone) in squash(title)]
    if named:
        return max(named, key=len), np.nan
    if found := re.search(
        r"(?i)(?<![a-z])(?:utc|gmt)(?![a-z/])\s*(?:([-+])(\d\d?):?(\d\d)?)?", title
    ):
        seconds = int(found[2] or 0) * 3600 + int(found[3] or 0) * 60
        return None, -seconds if found[1] == "-" else seconds
    return None, np.nan


def _owners(
    layout: Layout, table: Table, clock: pd.DatetimeIndex
) -> Iterator[tuple[str, str, np.ndarray | slice]]:
    """The name, the unit and the rows of each sensor of a long file; a wide one has one owner."""
    labels = table.labels
    units = [at for at in labels if re.match(r"(?i)unit|uom|eenheid|einheit", layout.header[at])]
    keys = _keys(layout, labels.drop(columns=units), clock)
    # A lone sensor still has its name, and a lone register may have its unit, in every row.
    names = keys or [
        at
        for at in labels.drop(columns=units)
        if labels[at].nunique() == 1 and _says_what(layout.header[at], labels[at].iloc[0])
    ]
    groups = labels.groupby(keys, sort=False).indices.values() if keys else [slice(None)]
    if len(groups) * table.numbers.shape[1] > MAX_COLUMNS:
        raise ValueError(f"the file has more than the {MAX_COLUMNS} sensors supported")
    for positions in groups:
        own = labels.iloc[positions]
        owner = " ".join(own[at].iloc[0].strip() for at in names).strip()
        said = [
            unit for at in units[:1] for unit in own[at].unique() if unit.lower() not in NO_UNIT
        ]
        if len(said) < 2:
            yield owner, "".join(said).strip(), positions
        for unit in said if len(said) > 1 else []:
            yield owner, unit.strip(), np.arange(len(labels))[positions][own[units[0]] == unit]


def _says_what(title: str, label: str) -> bool:
    return bool(titles.names_owner(title)) or titles.read_title(label).unit.scale is not None


def _keys(layout: Layout, labels: pd.DataFrame, clock: pd.DatetimeIndex) -> list[int]:
    """The columns of labels that tell sensors apart: by their title, or as they share times."""

    def rank(at: int) -> tuple[bool, bool, int]:
        title = layout.header[at]
        return not titles.names_owner(title), "name" not in title.lower(), labels[at].nunique()

    def repeats(keys: list[int]) -> float:
        return labels[keys].assign(time=clock).duplicated().mean()

    keys: list[int] = []
    for at in sorted((at for at in labels if labels[at].nunique() > 1), key=rank):
        if titles.names_home(title := layout.header[at]):
            first, second = labels[at].unique()[:2]
            raise ValueError(f"{title!r} has both {first!r} and {second!r}; give each home a file")
        if titles.names_owner(title):
            divides = not keys or labels.groupby(keys)[at].nunique().max() > 1
        else:
            divides = repeats(keys) - repeats([*keys, at]) > LEAST_REPEATED_SHARE
        keys += [at] if divides else []
    return keys


def _title(title: str, owner: str, unit: str, is_long: bool) -> str:
    if owner and titles.is_plain_value(title):
        title = owner
    elif owner and is_long:
        title = f"{owner} {title}"
    return f"{title} ({unit})" if unit and titles.read_title(title).unit.scale is None else title
