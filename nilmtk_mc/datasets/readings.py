"""Numbers as meters, loggers and spreadsheets write them.

Columns arrive as categories, indexed by line number, so each distinct text is parsed once.
"""

import numpy as np
import pandas as pd

from nilmtk_mc.datasets.timestamps import refuse

MISSING = {"", "-", "--", "?", "na", "n/a", "#n/a", "nan", "null", "none", "\u2013", "\u2014"}
MISSING |= {"unavailable", "unknown"}  # Home Assistant's
OTHER_MARK = {".": ",", ",": "."}
LARGEST = 1e9


def decimal_mark(columns: list[pd.Series], separator: str) -> str | None:
    """The decimal mark that the readings use, or None if they do not show one yet."""
    texts = [_texts(column) for column in columns]
    for mark in ".,":
        # 1.234 and 1,234 could be either; 0.234, 1.23 and 1,234.5 cannot.
        grouped, fraction = rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+", rf".*\{mark}\d+([eE].*)?"
        if any(
            (text.str.fullmatch(fraction) & ~text.str.fullmatch(grouped)).any() for text in texts
        ):
            return mark
    if separator == ",":
        return "." if any(text.str.contains("[.,]").any() for text in texts) else None
    for column, text in zip(columns, texts, strict=True):
        if (unclear := text.str.fullmatch(r"[-+]?\d+[.,]\d+")).any():
            refuse(column, unclear, "may be a fraction or thousands; use --decimal . or ,")
    return None


def parse(column: pd.Series, decimal: str, name: str) -> np.ndarray:
    texts, thousands = _texts(column), OTHER_MARK[decimal]
    grouped = texts.str.fullmatch(rf"[-+]?[1-9]\d{{0,2}}([{thousands}' ]\d{{3}})+(\{decimal}\d*)?")
    plain = texts.where(~grouped, texts.str.replace(f"[{thousands}' ]", "", regex=True))
    numbers = pd.to_numeric(plain.str.replace(decimal, "."), errors="coerce").to_numpy(float)
    readable = (np.abs(numbers) < LARGEST) & ~plain.str.contains(thousands, regex=False)
    if (bad := ~readable & ~texts.str.lower().isin(MISSING)).any():
        refuse(
            column, bad, f"in column {name!r} is not a reading with the decimal mark {decimal!r}"
        )
    return np.r_[numbers, np.nan][column.cat.codes.to_numpy()]


def _texts(column: pd.Series) -> pd.Index:
    texts = column.cat.categories.astype(str).str.strip()
    return texts.str.translate({0xA0: " ", 0x202F: " ", 0x2212: "-", 0x2019: "'"})
