"""NILMTK's windows of time, which fail on Python 3.12 and later unless they are mended."""

from nilmtk import TimeFrame


def query_terms(span: TimeFrame, variable_name: str = "timeframe") -> list[str] | None:
    """The conditions on an HDF5 table's rows that select a span, with its times written out."""
    if span.empty:
        raise ValueError("TimeFrame is empty.")
    bounds = {">=": span.start, "<=" if span.include_end else "<": span.end}
    return [f"index {sign} '{time.isoformat()}'" for sign, time in bounds.items() if time] or None


def mend() -> None:
    # NILMTK's own terms name a variable, which pandas 2 looks for in the wrong stack frame.
    TimeFrame.query_terms = query_terms
