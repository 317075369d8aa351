"""Timestamps as meters, loggers and spreadsheets write them.

Columns arrive as categories, indexed by line number: a long file has few distinct dates and
times of day, and each is parsed once.
"""

import re
import warnings
from typing import NoReturn

import numpy as np
import pandas as pd

from nilmtk_mc.datasets.store import SECOND

DATE_ORDERS = ("dmy", "mdy", "ymd")
NUMERIC_DATE = r"(\d{1,4})([-/.]) ?(\d{1,2})[-/.] ?(\d{1,4})\.?"
DATE_THEN_CLOCK = re.compile(r"(?s)(.*?)(?:[\sT_,]*(?<!\d)(\d\d?:\d\d.*))?")
CLOCK = (
    r"(?i)^(?P<hour>[01]?\d|2[0-3]|24(?=[:0]+(?:\D|$))):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-5]\d(?:[.,]\d+)?))?\s*(?:(?P<half>[ap])\.?m\.?)?\s*"
    r"(?P<utc>z|utc|gmt)?(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?$"
)
SPREADSHEET_DAY_OF_1970 = 25569
EARLIEST, LATEST = pd.Timestamp("1980"), pd.Timestamp("2100")


def looks_like_time(cell: str) -> bool:
    date = DATE_THEN_CLOCK.fullmatch(cell.strip())[1]  # type: ignore[index]
    return bool(re.fullmatch(NUMERIC_DATE, date)) or _is_spelled(date) or _is_count(date)


def is_clock(cell: str) -> bool:
    return bool(re.match(CLOCK, cell.strip()))


def split(stamps: pd.Series) -> pd.DataFrame:
    """The "date" and the "clock" of each stamp, as categories."""
    stamps = stamps.astype("category")
    parts = [DATE_THEN_CLOCK.fullmatch(text.strip()) for text in stamps.cat.categories]
    halves = {}
    for name, group in ("date", 1), ("clock", 2):
        distinct = pd.Categorical([(part and part[group]) or "" for part in parts] + [""])
        halves[name] = distinct[stamps.cat.codes.to_numpy()]
    return pd.DataFrame(halves, index=stamps.index)


def parse(stamps: pd.DataFrame, date_order: str | None) -> tuple[np.ndarray, np.ndarray | None]:
    """UTC nanoseconds and the offsets as written, in seconds; or local clock time and None."""
    dates, clocks = (stamps[name].cat.remove_unused_categories() for name in ("date", "clock"))
    if len(dates) and _is_count(dates.iloc[0]) and (clocks == "").all():
        return _counted(dates)
    midnights = _midnights(dates, date_order)
    seconds, offsets = _times_of_day(clocks)
    codes = clocks.cat.codes.to_numpy()
    since_midnight = np.round(seconds * 1e6).astype(np.int64) * 1000
    times = midnights[dates.cat.codes.to_numpy()] + since_midnight[codes]
    if (local := np.isnan(offsets)).all():
        return times, None
    if local.any():
        refuse(clocks, local, "has no UTC offset, but other times do")
    offsets = offsets.astype(np.int64)[codes]
    return times - offsets * SECOND, offsets


def refuse(column: pd.Series, bad: np.ndarray, problem: str) -> NoReturn:
    """Name the first line whose category is `bad`."""
    row = np.flatnonzero(np.r_[bad, False][column.cat.codes.to_numpy()])[0]
    raise ValueError(f"line {column.index[row]}: {column.iloc[row]!r} {problem}")


def _is_spelled(date: str) -> bool:
    """Such as 18-Apr-2011, or Monday, April 18, 2011."""
    month = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
    day_and_month = rf"\d\d?(st|nd|rd|th)?\W*{month}|{month}\W*\d\d?(st|nd|rd|th)?\b"
    return bool(re.fullmatch(rf"(?i)([a-z]+\W+)?({day_and_month})\W*\d\d(\d\d)?", date))


def _is_count(text: str) -> bool:
    return bool(re.fullmatch(r"(\d{9,19})([.,]\d+)?|[3-6]\d{4}([.,]\d+)?", text))


def _counted(column: pd.Series) -> tuple[np.ndarray, np.ndarray | None]:
    """Unix time in seconds or fractions of one, or a spreadsheet's day numbers."""
    texts = column.cat.categories.str.replace(",", ".")
    counts = pd.to_numeric(texts, errors="coerce").to_numpy(float)
    typical = np.nanmedian(counts)
    if typical < 1e5:
        seconds, offsets = np.round((counts - SPREADSHEET_DAY_OF_1970) * 86400), None
    else:
        seconds = counts / 1000 ** round(np.log10(typical / 1e9) / 3)
        offsets = np.zeros(len(column), np.int64)
    if (bad := ~((seconds > EARLIEST.timestamp()) & (seconds < LATEST.timestamp()))).any():
        refuse(column, bad, "is not a time between 1980 and 2100")
    times = np.round(seconds * 1e6).astype(np.int64) * (SECOND // 10**6)
    return times[column.cat.codes.to_numpy()], offsets


def _midnights(column: pd.Series, date_order: str | None) -> np.ndarray:
    texts = pd.Series(column.cat.categories)
    fields = texts.str.extract(f"^{NUMERIC_DATE}$")
    numeric = fields[0].notna()
    dates = pd.Series(pd.NaT, index=texts.index, dtype="M8[ns]")
    spelled = texts.map(_is_spelled).astype(bool)
    with warnings.catch_warnings(action="ignore"):
        dates[spelled] = pd.to_datetime(
            texts[spelled], format="mixed", dayfirst=True, errors="coerce"
        )

    day_numbers = texts[texts.str.fullmatch(r"\d{5}")].astype(int)
    dates[day_numbers.index] = pd.to_datetime(day_numbers - SPREADSHEET_DAY_OF_1970, unit="D")

    iso = fields[0].str.len() == 4
    dates[iso] = _in_order(fields[iso], "ymd")
    if (others := numeric & ~iso).any() and date_order:
        dates[others] = _in_order(fields[others], date_order)
    elif others.any():
        dates[others] = _in_evident_order(fields[others], column)
    if (bad := ~dates.between(EARLIEST, LATEST)).any():
        refuse(column, bad.to_numpy(), "is not a date between 1980 and 2100")
    return dates.to_numpy().view(np.int64)


def _in_evident_order(fields: pd.DataFrame, column: pd.Series) -> pd.Series:
    """Dates that do not begin with a four-digit year, read in the only order that fits."""
    day_first, month_first, year_first = (_in_order(fields, order) for order in DATE_ORDERS)
    dotted = (fields[1] == ".").all()  # nobody writes the month first with dots
    dates = day_first if dotted or day_first.count() >= month_first.count() else month_first

    def refuse_if_other(rival: pd.Series, problem: str) -> None:
        if rival.notna().all() and (differ := rival != dates).any():
            every = range(len(column.cat.categories))
            refuse(column, differ.reindex(every, fill_value=False).to_numpy(), problem)

    if not dotted:
        refuse_if_other(month_first, "may be day first or month first; use --date-order dmy or mdy")
    # 24-01-13 and 24-01-14 fit day first too, but then lie a year apart.
    if year_first.max() - year_first.min() < dates.max() - dates.min():
        refuse_if_other(year_first, "may be year first; use --date-order ymd, dmy or mdy")
    return dates


def _in_order(fields: pd.DataFrame, order: str) -> pd.Series:
    year, month, day = (fields[[0, 2, 3][order.index(letter)]] for letter in "ymd")
    year = year.where(year.str.len() != 2, "20" + year)
    return pd.to_datetime(year + "-" + month + "-" + day, format="%Y-%m-%d", errors="coerce")


def _times_of_day(column: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    # Some programs write midnight as the date alone.
    parts = pd.Series(column.cat.categories).replace("", "00:00").str.extract(CLOCK)
    if (bad := parts["hour"].isna()).any():
        refuse(column, bad.to_numpy(), "is not a time such as 14:30, 2:30 PM or 14:30:00+01:00")
    hour, minute, second, hours, minutes = (
        np.nan_to_num(parts[name].str.replace(",", ".").to_numpy(float))
        for name in ("hour", "minute", "second", "hours", "minutes")
    )
    half = parts["half"].str.lower()
    hour = np.where(half.isna(), hour, hour % 12 + 12 * (half == "p"))
    offsets = np.where(parts["sign"] == "-", -1, 1) * (hours * 3600 + minutes * 60)
    offsets[parts["utc"].isna() & parts["sign"].isna()] = np.nan
    return hour * 3600 + minute * 60 + second, offsets
