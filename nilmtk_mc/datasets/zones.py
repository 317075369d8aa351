"""Time zones, which NILMTK knows only by name, and clocks that change."""

import difflib

import numpy as np
import pandas as pd
import pytz

HOUR = 3600
# Many zones share their rules; among equals, prefer a name that people recognise.
FAMILIAR = [
    "Europe/London",
    "Europe/Berlin",
    "Europe/Athens",
    "America/New_York",
    "America/Chicago",
    "America/Denver",
    "America/Los_Angeles",
    "Asia/Kolkata",
    "Australia/Sydney",
]


def checked_zone(name: str) -> str:
    """The official spelling of a time zone's name."""
    try:
        return str(pytz.timezone(name))
    except pytz.UnknownTimeZoneError:
        nearest = difflib.get_close_matches(name, pytz.common_timezones, 1) or ["Europe/London"]
        raise ValueError(f"unknown time zone {name!r}; use a name like {nearest[0]!r}") from None


def zone_name(index: pd.DatetimeIndex) -> str:
    """The name of the index's zone, or of a zone whose clocks agree with it."""
    if str(index.tz) in pytz.all_timezones_set:
        return str(index.tz)
    return zone_with_offsets(index, _offsets(index))


def zone_with_offsets(times: pd.DatetimeIndex, offsets: np.ndarray) -> str:
    """A zone that is `offsets` seconds ahead of UTC at each of the `times`, or else UTC."""
    if not offsets.any():
        return "UTC"
    fixed = f"Etc/GMT{-offsets[0] / HOUR:+g}"  # these names have the sign reversed
    for zone in [fixed, *FAMILIAR, *pytz.common_timezones]:
        if zone in pytz.all_timezones_set and all(
            np.array_equal(_offsets(times[::step].tz_convert(zone)), offsets[::step])
            for step in (len(times) // 100 + 1, 1)  # a sample rules most zones out quickly
        ):
            return zone
    return "UTC"


def localize(clock: pd.DatetimeIndex, zone: str) -> pd.DatetimeIndex:
    """Place local clock readings, given in the order of their file, in a time zone."""
    summer = np.ones(len(clock), dtype=bool)
    first = clock.tz_localize(zone, ambiguous=summer, nonexistent="NaT")
    if first.hasnans:
        raise ValueError(
            f"{clock[first.isna()][0]} does not exist in {zone}, where the clocks went forward; "
            "if the meter ignores summer time, give a fixed zone such as UTC or Etc/GMT-1"
        )
    second = clock.tz_localize(zone, ambiguous=~summer)
    twice = np.flatnonzero(first != second)
    steps = np.diff(clock.asi8)
    newest_first = (steps < 0).sum() > (steps > 0).sum()
    nights = clock[twice].normalize()
    for night in nights.unique():
        rows = twice[nights == night]
        rows = rows[::-1] if newest_first else rows
        if len(rows) > 2 and np.array_equal(clock[rows[::2]], clock[rows[1::2]]):
            summer[rows[1::2]] = False  # the file is sorted by what the clocks showed
        else:
            summer[rows[_second_pass(clock, rows, zone) :]] = False
    return first.where(summer, second)


def _second_pass(clock: pd.DatetimeIndex, rows: np.ndarray, zone: str) -> int:
    """Where, among the rows of an hour that the clocks repeat, the repetition begins."""
    hour = clock[rows]
    steps = np.diff(hour.asi8)
    back = np.flatnonzero(steps < 0 if steps.any() else steps == 0)
    if len(back) == 0:
        # The hour is there once: it belongs with the readings that it is closer to.
        before, after = clock[clock < hour[0]], clock[clock > hour[-1]]
        if len(after) and (before.empty or after.min() - hour[-1] < hour[0] - before.max()):
            return 0
        return len(rows)
    if len(back) == 1 and (np.abs(np.diff(rows)) == 1).all():
        return int(back[0]) + 1
    raise ValueError(
        f"the hour around {hour[0]} happens twice in {zone} and its rows are out of order, so "
        "they cannot be told apart; keep the rows as recorded, or give times with a UTC offset"
    )


def _offsets(index: pd.DatetimeIndex) -> np.ndarray:
    return (index.tz_localize(None).asi8 - index.asi8) // 10**9
