"""What the top of a meter export says: its separator, its header and where the time is."""

import csv
import io
import re
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path

from nilmtk_mc.datasets import timestamps
from nilmtk_mc.datasets.csv_columns import ANY_UNIT, Column, read_columns
from nilmtk_mc.datasets.names import squash
from nilmtk_mc.datasets.readings import MISSING
from nilmtk_mc.datasets.source import unzipped

LINES_SEARCHED = 200
MAX_COLUMNS = 500
SEPARATORS = "\t;|,"
# Titles of a column that says whose reading a row is: "entity_id", "Device name", "dataid".
OWNER = re.compile(
    r"(entity|device|appliance|meter|sensor|channel|circuit|house|household|building|data)(id|name)?"
)


@dataclass
class Layout:
    separator: str
    header: list[str]
    lines_above_data: int
    time: list[int]  # one position, or those of the date and the time of day
    utc: bool  # whether the header says that the times are UTC
    owners: list[int]  # positions of columns that name a device or a meter
    columns: list[Column]


def read_layout(path: Path, mains: str | None) -> Layout:
    """Find the first row of readings, and take the row above it as the header."""
    with path.open("rb") as raw, io.TextIOWrapper(unzipped(path, raw), "utf-8-sig") as text:
        lines = list(islice(iter(lambda: text.readline(100_000), ""), LINES_SEARCHED))
    for separator in SEPARATORS:
        rows = [_cells(line, separator) for line in lines]
        if (start := _first_data_row(rows)) is not None:
            break
    else:
        raise ValueError("no row with a timestamp and a reading was found at the top of the file")

    header = _header([row for row in rows[:start] if any(row) and len(row) > 1])
    if len(header) > MAX_COLUMNS:
        raise ValueError(f"{len(header)} columns are more than the {MAX_COLUMNS} supported")
    time, timelike = _time_columns(rows[start])
    titles, owners = {}, []
    for position, title in enumerate(header):
        owner = OWNER.fullmatch(squash(title))
        is_label = position in timelike or _is_words(rows[start:], position)
        if owner and position not in time and (is_label or owner[2]):
            owners.append(position)
        elif title and not is_label:
            titles[position] = title
    about_time = " ".join(title for position, title in enumerate(header) if position in time)
    utc = bool(re.search(r"(?i)(?<![a-z])utc(?![a-z]|\s*[-+]\d)", about_time))
    return Layout(separator, header, start, time, utc, owners, read_columns(titles, mains))


def _is_words(rows: list[list[str]], position: int) -> bool:
    """Whether a column is remarks or labels, with no readings."""
    cells = {row[position].lower() for row in rows if position < len(row)} - MISSING
    return bool(cells) and not any(re.match(r"\W*\d", cell) for cell in cells)


def _cells(line: str, separator: str) -> list[str]:
    row = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in row]


def _time_positions(row: list[str]) -> list[int]:
    """Cells that may be a date or a timestamp; a short number may be one only in first place."""
    return [
        position
        for position, cell in enumerate(row)
        if timestamps.looks_like_time(cell)
        and not (any(row[:position]) and re.fullmatch(r"\d{5}([.,]\d+)?", cell))
    ]


def _first_data_row(rows: list[list[str]]) -> int | None:
    """The start of the first run of rows with times and numbers; a title may hold dates too."""
    filled = [(number, row) for number, row in enumerate(rows) if any(row)]
    for timed, group in groupby(filled, lambda pair: bool(_time_positions(pair[1]))):
        run = list(group)
        if timed and any(_has_number(row) for _, row in run):
            return run[0][0]
    return None


def _has_number(row: list[str]) -> bool:
    times = _time_positions(row)
    others = (cell for position, cell in enumerate(row) if position not in times)
    return any(re.fullmatch(r"[-+]?\d[\d.,' eE+-]*", cell) for cell in others)


def _time_columns(first: list[str]) -> tuple[list[int], list[int]]:
    """Where the time is in a row, and every cell that is no reading as it looks like a time."""
    stamps = _time_positions(first)
    clocks = [position for position, cell in enumerate(first) if timestamps.is_clock(cell)]
    # A long number may be a meter's serial number, so written dates come first.
    whole = [position for position in stamps if ":" in first[position]]
    dates = [position for position in stamps if not first[position].isdigit()]
    time = whole[:1] or ([(dates or stamps)[0], clocks[0]] if clocks else stamps[:1])
    return time, stamps + clocks


def _header(rows: list[list[str]]) -> list[str]:
    """The last of the rows above the readings, joined with a row of units if there is one."""
    if not rows:
        raise ValueError("there is no header; add a first line such as timestamp,mains,fridge")
    units = [re.fullmatch(rf"(?i)\W*({ANY_UNIT})\W*", cell) for cell in rows[-1]]
    nameless = not any(re.search(r"[^\W\d]", cell) for cell in rows[-1])
    if len(rows) > 1 and (any(units) or nameless) and _filled(rows[-2]) >= _filled(rows[-1]):
        units += [None] * len(rows[-2])
        return [
            f"{title} ({unit[1]})" if unit else title
            for title, unit in zip(rows[-2], units, strict=False)
        ]
    return rows[-1]


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))
