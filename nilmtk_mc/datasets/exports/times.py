"""Timestamps as text. Each distinct date and time of day goes to pandas once."""

import re

import numpy as np
import pandas as pd

DATE_ORDERS = ("dmy", "mdy", "ymd")
EARLIEST, LATEST = pd.Timestamp("1980"), pd.Timestamp("2100")
SPREADSHEET_DAY_OF_1970 = 25569
MONTH = r"(?<![a-z])(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
SPELLED = rf"(?i:(?=.*{MONTH})\D*\d\d?\D+\d\d(?:\d\d)?)"
COUNT = r"(?:\d{9,19}|[3-6]\d{4})(?:[.,]\d+)?"  # Unix time, or a spreadsheet's day number
DATE = re.compile(rf"\d{{1,4}}(?:[-/.] ?\d{{1,4}}){{2}}\.?|{SPELLED}|{COUNT}")
HOUR = re.compile(r"\d\d?:\d\d")
CLOCK = r"(?i)^([\d:.,]+(?:\s*[ap]\.?m\.?)?)(?:\s*(z|utc|gmt)?([+-][\d:]+)?|\s+(?:-|to)\s.*)$"
MOST_OFFSETS = 4  # with more, 00:00-00:15 is an interval and no UTC offset


def split(stamp: str) -> tuple[str, str]:
    """The date and the time of day, either of which may be empty."""
    cut = found.start() if (found := HOUR.search(stamp)) else len(stamp)
    return stamp[:cut].rstrip(" \tT_,"), stamp[cut:]


def read_stamps(cells: pd.DataFrame) -> pd.DataFrame:
    """From a column of timestamps, or one of dates and one of times of day.

    The "date" stays text, since only the whole file shows its order. "since" is the time from
    its midnight, and "offset" that from UTC, if it is written.
    """
    first, last = cells.iloc[:, 0], cells.iloc[:, -1]
    if len(first) and re.fullmatch(COUNT, first.iloc[0].strip()):
        stamps = _counted(first)
        if cells.shape[1] == 1:
            return stamps
        first = (pd.Timestamp(0) + stamps["since"]).dt.strftime("%Y-%m-%d")
    texts = first if cells.shape[1] == 1 else first.str.strip() + " " + last
    halves = pd.DataFrame(map(split, texts), cells.index, ["date", "clock"], dtype=object)
    codes, clocks = pd.factorize(halves["clock"])
    stamps = _times_of_day(pd.Series(clocks, dtype=object)).take(codes).set_axis(cells.index)
    refuse(halves["clock"], stamps["since"].isna(), "is not a time such as 14:30 or 2:30 PM")
    codes, dates = pd.factorize(halves["date"])
    return stamps.assign(date=dates.str.strip().take(codes))


def clock_times(stamps: pd.DataFrame, date_order: str | None) -> pd.DatetimeIndex:
    """The stamps as written, without their offsets."""
    dates = stamps["date"].drop_duplicates()
    midnights = _midnights(dates, date_order).set_axis(dates)
    times = stamps["date"].map(midnights) + stamps["since"]
    refuse(stamps["date"], ~times.between(EARLIEST, LATEST), "is not a date from 1980 to 2099")
    return pd.DatetimeIndex(times)


def refuse(cells: pd.Series, bad: pd.Series | np.ndarray, problem: str) -> None:
    """Name the first bad cell, if there is one; `cells` are indexed by line."""
    if bad.any():
        row = int(np.argmax(bad))
        raise ValueError(f"line {cells.index[row]}: {cells.iloc[row].strip()[:60]!r} {problem}")


def _counted(cells: pd.Series) -> pd.DataFrame:
    counts = pd.to_numeric(cells.str.replace(",", "."), errors="coerce")
    if is_days := counts.median() < 1e5:
        seconds = ((counts - SPREADSHEET_DAY_OF_1970) * 86400).round()
    else:
        seconds = counts / 1000 ** round(np.log10(counts.median() / 1e9) / 3)
    inside = seconds.between(EARLIEST.timestamp(), LATEST.timestamp())
    refuse(cells, ~inside, "is not a time from 1980 to 2099")
    since = pd.to_timedelta((seconds * 1e6).round().astype(np.int64), unit="us")
    return pd.DataFrame({"since": since, "offset": np.nan if is_days else 0, "date": "1970-01-01"})


def _times_of_day(clocks: pd.Series) -> pd.DataFrame:
    # Some programs write midnight as the date alone, and some as 24:00 of the day before.
    parts = clocks.str.strip().replace("", "00:00").str.extract(CLOCK).fillna("")
    local = "1970-01-01 " + parts[0].str.replace(",", ".").replace("", "?")
    local = local.str.replace("01 24:00", "02 00:00")
    since = pd.to_datetime(local, format="mixed", errors="coerce") - pd.Timestamp(0)
    offsets = parts[2].where(parts[2] != "", np.where(parts[1] != "", "Z", "?"))
    utc = pd.to_datetime("1970-01-01 00:00" + offsets, format="ISO8601", utc=True, errors="coerce")
    seconds = (pd.Timestamp(0, tz="UTC") - utc).dt.total_seconds()
    is_interval = offsets.nunique() > MOST_OFFSETS
    return pd.DataFrame({"since": since, "offset": np.nan if is_interval else seconds})


def _midnights(dates: pd.Series, date_order: str | None) -> pd.Series:
    dashed = dates.str.replace(r"[-/.] ?", "-", regex=True).str.rstrip("-")
    spelled = dates.where(dates.str.fullmatch(SPELLED))
    evident = pd.to_datetime(spelled, format="mixed", dayfirst=True, errors="coerce")
    evident = evident.fillna(pd.to_datetime(dashed, format="%Y-%m-%d", errors="coerce"))
    dates, dashed = dates[evident.isna()], dashed[evident.isna()]

    def in_order(order: str) -> pd.Series:
        form = "%" + "-%".join(order)
        short = pd.to_datetime(dashed, format=form, errors="coerce")
        return short.fillna(pd.to_datetime(dashed, format=form.replace("y", "Y"), errors="coerce"))

    if date_order or dates.empty:
        return evident.fillna(in_order(date_order or "ymd"))
    day_first, month_first, year_first = map(in_order, DATE_ORDERS)
    dotted = dates.str.contains(".", regex=False).all()  # nobody writes the month first with dots
    best = day_first if dotted or day_first.count() >= month_first.count() else month_first
    if not dotted and month_first.notna().all():
        problem = "may be day first or month first; use --date-order dmy or mdy"
        refuse(dates, month_first != best, problem)
    # 24-01-13 and 24-01-14 fit day first too, but then lie a year apart.
    if year_first.notna().all() and year_first.max() - year_first.min() < best.max() - best.min():
        refuse(dates, year_first != best, "may be year first; use --date-order ymd, dmy or mdy")
    return evident.fillna(best)
