"""What the top of a meter export says: its separator, its header and what each column holds."""

import csv
import io
import logging
import re
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path

from nilmtk_mc.datasets import timestamps
from nilmtk_mc.datasets.names import MAINS, MAINS_SIGNALS, squash
from nilmtk_mc.datasets.readings import MISSING
from nilmtk_mc.datasets.source import unzipped

log = logging.getLogger(__name__)

LINES_SEARCHED = 200
MAX_COLUMNS = 500
SEPARATORS = "\t;|,"
MAINS_NAMES = {
    *("mains", "main", "mainspower", "aggregate", "total", "totalpower", "wholehouse", "house"),
    *("use", "grid", "consumption", "power", "activepower", "mainsactive", "watts"),
}
SIGNAL_NAMES = {
    squash(spelling): name
    for name in MAINS_SIGNALS
    for word in [name.removeprefix("mains ")]
    for spelling in (name, f"{name} power", word, f"{word} power")
}
SCALES = {"w": 1, "watts": 1, "va": 1, "var": 1, "kw": 1000, "kva": 1000, "kvar": 1000}
ENERGY_UNITS = ("wh", "kwh")
ENERGY = 0  # in place of a scale
UNIT = "|".join([*SCALES, *ENERGY_UNITS])
# A bare A or V could be part of a name, as in "fridge A".
NAME_AND_UNIT = re.compile(
    rf"(?is)(.*?)(?:\s*[(\[]\s*({UNIT}|a|v)\s*[)\]]|(?:^|[\s_/]+(?:in\s)?)({UNIT}))?"
)


@dataclass
class Column:
    position: int
    name: str
    scale: int | None  # from the unit in the header, where there is one


@dataclass
class Layout:
    separator: str
    header: list[str]
    lines_above_data: int
    time: list[int]  # one position, or those of the date and the time of day
    columns: list[Column]


def read_layout(path: Path, mains: str | None) -> Layout:
    """Find the first row of readings, and take the row above it as the header."""
    with path.open("rb") as raw, io.TextIOWrapper(unzipped(path, raw), "utf-8-sig") as text:
        lines = list(islice(iter(lambda: text.readline(100_000), ""), LINES_SEARCHED))
    tables = {separator: [_cells(line, separator) for line in lines] for separator in SEPARATORS}
    starts = {separator: _first_data_row(rows) for separator, rows in tables.items()}
    found = [separator for separator in SEPARATORS if starts[separator] is not None]
    if not found:
        raise ValueError("no row with a timestamp and a reading was found at the top of the file")
    separator = found[0]
    rows, start = tables[separator], starts[separator] or 0

    header = _header([row for row in rows[:start] if any(row) and len(row) > 1])
    if len(header) > MAX_COLUMNS:
        raise ValueError(f"{len(header)} columns are more than the {MAX_COLUMNS} supported")
    time, timelike = _time_columns(rows[start])
    columns = [
        _column(position, title)
        for position, title in enumerate(header)
        if title and position not in timelike and not _is_words(rows[start:], position)
    ]
    _name_mains(columns, mains)
    for column in [column for column in columns if column.scale == ENERGY]:
        if column.name == MAINS:
            raise ValueError("the mains column holds energy (Wh or kWh); give power in W or kW")
        log.warning("Left out %r, which is energy and not power", column.name)
        columns.remove(column)
    return Layout(separator, header, start, time, columns)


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
    units = [re.fullmatch(rf"(?i)\W*({UNIT}|a|v)\W*", cell) for cell in rows[-1]]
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


def _column(position: int, title: str) -> Column:
    match = NAME_AND_UNIT.fullmatch(title)
    assert match is not None
    name, unit = match[1] or title, (match[2] or match[3] or "").lower()
    if unit in ENERGY_UNITS:
        return Column(position, title, ENERGY)
    name = SIGNAL_NAMES.get(squash(name), name)
    unscaled = name in ("mains current", "mains voltage")
    return Column(position, name, 1 if unscaled else SCALES.get(unit))


def _name_mains(columns: list[Column], wanted: str | None) -> None:
    names = [column.name for column in columns]
    if not names:
        raise ValueError("there is no column of readings beside the timestamps")
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f"two columns are called {name!r}")
    if wanted is not None:
        accepted = {squash(_column(0, wanted).name)}
    elif MAINS in map(squash, names):
        accepted = {MAINS}
    else:
        accepted = MAINS_NAMES
    candidates = [column for column in columns if squash(column.name) in accepted]
    if wanted is None and len(columns) == 1:
        candidates = columns
    if len(candidates) != 1:
        listed = ", ".join(map(repr, names))
        raise ValueError(f"which of the columns {listed} is mains? Name it with --mains")
    if MAINS in names and candidates[0].name != MAINS:
        raise ValueError(f"another column is called 'mains'; rename it to use {wanted!r}")
    candidates[0].name = MAINS
