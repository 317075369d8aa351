"""What the top of a meter export says: its separator, its header and where the time is."""

import csv
import io
import re
from dataclasses import dataclass
from itertools import groupby, islice, zip_longest
from pathlib import Path

from nilmtk_mc.datasets.exports import times, titles
from nilmtk_mc.datasets.raw_text import unzipped

LINES_SEARCHED = 200
MAX_COLUMNS = 500
SEPARATORS = "\t;|,"
NUMBER = re.compile(r"[-+]?\.?\d[\d.,'\seE+-]*")
READING = re.compile(NUMBER.pattern + r"(k?Wh?)?")


@dataclass
class Layout:
    separator: str
    header: list[str]
    lines_above_data: int
    rows: list[list[str]]  # the first rows of data
    time: list[int]  # one position, or those of the date and the time of day
    end: list[int]  # likewise, if each row has a start and an end
    timelike: set[int]  # these and any other columns of times

    @property
    def time_title(self) -> str:
        return " ".join(self.header[position] for position in self.time)


def read_layout(path: Path) -> Layout:
    """Find the first row of readings, and take the row above it as the header."""
    with path.open("rb") as raw, io.TextIOWrapper(unzipped(path, raw), "utf-8-sig") as text:
        lines = list(islice(iter(lambda: text.readline(100_000), ""), LINES_SEARCHED))
    for separator in SEPARATORS:
        cut = (
            next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines
        )
        rows = [[cell.strip() for cell in row] for row in cut]
        is_usual = 2 * sum(len(row) > 1 for row in rows) >= sum(map(any, rows))
        if (is_usual or separator == ",") and (start := _first_data_row(rows)) is not None:
            break
    else:
        raise ValueError("no row with a timestamp and a reading was found at the top of the file")
    header = _header([row for row in rows[:start] if any(row) and len(row) > 1])
    if len(header) > MAX_COLUMNS:
        raise ValueError(f"{len(header)} columns are more than the {MAX_COLUMNS} supported")
    if not (stamps := _stamps(rows[start][: len(header)])):
        raise ValueError("the rows have more cells than the header has names")
    # A database's export may repeat the bounds of its query in every row.
    columns = list(zip_longest(*filter(_dates, rows[start:]), fillvalue=""))
    stamps = [at for at in stamps if any(len(set(columns[n])) > 1 for n in at)] or stamps
    ends = [stamp for stamp in stamps if titles.is_end(header[stamp[-1]])]
    time = next((stamp for stamp in stamps if stamp not in ends), stamps[0])
    end = next((stamp for stamp in ends if stamp != time), [])
    timelike = {*_dates(rows[start]), *(at for stamp in _stamps(rows[start]) for at in stamp)}
    return Layout(separator, header, start, rows[start:], time, end, timelike)


def _dates(row: list[str]) -> list[int]:
    """Cells that hold a date; a number of five digits may be one only in first place."""
    return [
        position
        for position, cell in enumerate(row)
        if times.DATE.fullmatch(times.split(cell)[0])
        and not (any(row[:position]) and re.fullmatch(r"\d{5}([.,]\d+)?", cell))
    ]


def _stamps(row: list[str]) -> list[list[int]]:
    """The positions of each timestamp in a row, with the likeliest first."""
    # A long number may be a meter's serial number, so written dates come first.
    dates = _dates(row)
    dates = [at for at in dates if not re.fullmatch(times.COUNT, row[at])] or dates
    whole = [[at] for at in dates if ":" in row[at]]
    days = [at for at in dates if ":" not in row[at]]
    clocks = [at for at, cell in enumerate(row) if days and times.HOUR.match(cell)]
    days_of_clocks = days if len(days) == len(clocks) else days[:1] * len(clocks)
    pairs = [[day, clock] for day, clock in zip(days_of_clocks, clocks, strict=True)]
    return whole + pairs or [[at] for at in days]


def _first_data_row(rows: list[list[str]]) -> int | None:
    """The start of the first run of rows with times and numbers; a title may hold dates too."""
    filled = [(number, row, _dates(row)) for number, row in enumerate(rows) if any(row)]
    for timed, group in groupby(filled, lambda item: bool(item[2])):
        run = list(group)
        cells = (c for _, row, dates in run for at, c in enumerate(row) if at not in dates)
        is_long = len(run) > LINES_SEARCHED / 2 and len(run[0][1]) > 1
        if timed and (is_long or any(map(READING.fullmatch, cells))):
            return run[0][0]
    return None


def _header(rows: list[list[str]]) -> list[str]:
    """The last of the rows above the readings, joined with a row of units if there is one."""
    if not rows:
        raise ValueError("there is no header; add a first line such as timestamp,mains,fridge")
    *above, last = rows
    units = [cell.strip("()[] ") for cell in last]
    is_units = any(map(titles.is_unit, units)) or "-" in units
    # A header may be made of units too, but then it has more cells than a title above it.
    if above and is_units and sum(map(bool, above[-1])) >= sum(map(bool, last)):
        pairs = zip_longest(above[-1], units[: len(above[-1])], fillvalue="")
        return [f"{name} ({unit})" if unit.strip("-") else name for name, unit in pairs]
    return last
