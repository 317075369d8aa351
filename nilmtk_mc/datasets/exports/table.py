"""The cells of a meter export as times, numbers and labels, indexed by line."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from nilmtk_mc.datasets.exports import times, titles
from nilmtk_mc.datasets.exports.layout import NUMBER, Layout
from nilmtk_mc.datasets.raw_text import read_chunks, reading_bar

MISSING = {
    *("-", "--", "---", "?", "\u2013", "\u2014", "na", "n/a", "nan", "nil", "null", "none", r"\n"),
    *("unavailable", "unknown", "undefined", "missing", "offline", "error", "no data", "no ct"),
    *("#n/a", "#value!", "#div/0!", "#ref!", "#num!"),
}
LARGEST = 1e12
# A blank cell says nothing and is NaN. A cell that says "missing" ends the reading before it.
MARKED_MISSING, UNREADABLE = -np.inf, np.inf


@dataclass
class Table:
    stamps: pd.DataFrame  # see times.read_stamps
    ends: pd.DataFrame | None
    numbers: pd.DataFrame  # columns are positions
    labels: pd.DataFrame
    unreadable: dict[int, pd.Series]  # the text of such cells; it matters only if they are used


def read_table(path: Path, layout: Layout, decimal: str | None) -> Table:
    titled = [at for at, title in enumerate(layout.header) if title and at not in layout.timelike]
    labels = [at for at in titled if _is_label(layout, at)]
    readings = [at for at in titled if at not in labels]
    unreadable: dict[int, list[pd.Series]] = {at: [] for at in readings}
    pieces = []
    for chunk in _chunks(path, layout):
        columns = {at: _distinct(chunk[at]) for at in readings}
        decimal = decimal or _decimal_mark([texts for _, texts in columns.values()], layout)
        parsed = {at: _numbers(texts, decimal)[codes] for at, (codes, texts) in columns.items()}
        numbers = pd.DataFrame(parsed, chunk.index).dropna(how="all")
        chunk = chunk.loc[numbers.index]
        for at in readings:
            unreadable[at].append(chunk[at][numbers[at] == UNREADABLE])
        stamps = times.read_stamps(chunk[layout.time])
        ends = times.read_stamps(chunk[layout.end]) if layout.end else chunk[[]]
        pieces.append((stamps, ends, numbers, chunk[labels]))
    stamps, ends, numbers, texts = map(pd.concat, zip(*pieces, strict=True))
    if numbers.empty:
        raise ValueError("there is no column of readings beside the timestamps")
    bad = {at: pd.concat(cells) for at, cells in unreadable.items()}
    return Table(stamps, ends if layout.end else None, numbers, texts, bad)


def _is_label(layout: Layout, at: int) -> bool:
    """Whether a column names sensors or holds remarks, and has no readings."""
    title = layout.header[at]
    cells = {row[at].lower() for row in layout.rows if at < len(row)}
    cells -= {*MISSING, "", title.lower()}
    if owner := titles.names_owner(title):
        stamps = [row[layout.time[-1]] for row in layout.rows if layout.time[-1] < len(row)]
        is_index = all(map(str.isdigit, cells)) and len(stamps) > 1.5 * len(set(stamps))
        return owner == "id" or is_index or not any(map(NUMBER.fullmatch, cells))
    is_words = bool(cells) and not any(NUMBER.match(cell.lstrip("\u2212")) for cell in cells)
    return is_words and not titles.promises_readings(title)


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
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            encoding="utf-8-sig",
        ):
            if not isinstance(chunk.index, pd.RangeIndex):
                raise ValueError("the rows have more cells than the header has names")
            chunk.index += layout.lines_above_data + 1
            time = layout.time[0]
            is_remark = chunk[time].str.match(r"#|\D*[^\d\s]\D*$")
            chunk = chunk[~is_remark & (chunk[time] != layout.header[time]) | (chunk[time] == "")]
            spare = chunk[width - 1][chunk[width - 1] != ""]
            times.refuse(spare, spare.str.strip() != "", "is beyond the last column of the header")
            yield chunk


def _distinct(cells: pd.Series) -> tuple[np.ndarray, pd.Series]:
    """Each cell's place among the distinct texts, and those, indexed by their first line."""
    codes, _ = pd.factorize(cells)
    texts = cells.drop_duplicates().str.strip()
    return codes, texts.str.translate({0xA0: " ", 0x202F: " ", 0x2212: "-", 0x2019: "'"})


def _decimal_mark(columns: list[pd.Series], layout: Layout) -> str | None:
    """The decimal mark that the readings use, or None if they do not show one yet."""
    for mark in ".,":
        # 1.234 and 1,234 could be either; 0.234, 1.23 and 1,234.5 cannot.
        evident = rf"(?![-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+$)[-+\d.,' ]*\{mark}\d+([eE].*)?"
        if any(texts.str.fullmatch(evident).any() for texts in columns):
            return mark
    for texts in columns if layout.separator != "," else []:
        unclear = texts.str.fullmatch(r"[-+]?\d+[.,]\d+")
        times.refuse(texts, unclear, "may be a fraction or thousands; use --decimal . or ,")
    return None


def _numbers(texts: pd.Series, decimal: str | None) -> np.ndarray:
    # pandas' own `thousands` would take 90,5 for 905, so only groups of three lose their mark.
    thousands = "." if decimal == "," else ","
    plain = texts.str.replace(rf"(?<=\d)(?<!^0)[{thousands}' ](?=\d{{3}}(?!\d))", "", regex=True)
    if decimal == ",":
        plain = plain.str.translate(str.maketrans(",.", ".,"))
    numbers = pd.to_numeric(plain, errors="coerce").to_numpy(float)
    odd = texts[~(np.abs(numbers) < LARGEST)].str.lower()
    marks = np.select([odd == "", odd.isin(MISSING)], [np.nan, MARKED_MISSING], UNREADABLE)
    numbers[~(np.abs(numbers) < LARGEST)] = marks
    return numbers
