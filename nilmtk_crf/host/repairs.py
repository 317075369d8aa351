"""Two faults that pandas 2 has from Python 3.12 on. pandas 3 has neither, but breaks NILMTK."""

from typing import Any

import pandas as pd
from nilmtk import TimeFrame

_pandas_contains = pd.MultiIndex.__contains__


def query_terms(span: TimeFrame, variable_name: str = "timeframe") -> list[str] | None:
    """The conditions on an HDF5 table's rows that select a span, with its times written out.

    NILMTK's own terms name a variable, which pandas looks for in the wrong stack frame.
    """
    if span.empty:
        raise ValueError("TimeFrame is empty.")
    bounds = {">=": span.start, "<=" if span.include_end else "<": span.end}
    return [f"index {sign} '{time.isoformat()}'" for sign, time in bounds.items() if time] or None


def _contains(labels: pd.MultiIndex, key: Any) -> bool:
    """Slices can now be hashed, so pandas would take `mains["2024-01":]` for a range of columns."""
    return not isinstance(key, slice) and _pandas_contains(labels, key)


def apply() -> None:
    TimeFrame.query_terms = query_terms
    pd.MultiIndex.__contains__ = _contains
