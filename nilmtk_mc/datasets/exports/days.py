"""Exports with a row for each day and a column for each time of day."""

from dataclasses import replace

import numpy as np
import pandas as pd

from nilmtk_mc.datasets.exports import times
from nilmtk_mc.datasets.exports.layout import Layout
from nilmtk_mc.datasets.exports.table import Table

LEAST_COLUMNS = 23


def row_for_each_time(layout: Layout, table: Table) -> tuple[Layout, Table]:
    """The table with one column of readings; any other table is returned as it is."""
    found = {at: times.HOUR.match(layout.header[at]) for at in table.numbers}
    since = {at: pd.Timedelta(f"{clock[0]}:00") for at, clock in found.items() if clock}
    if len(since) < LEAST_COLUMNS:
        return layout, table
    first, *_, last = since
    are_ends = since[first] > pd.Timedelta(0)
    since[last] = since[last] or pd.Timedelta(days=1)
    stamps = pd.concat(table.stamps.assign(since=time) for time in since.values())
    numbers = pd.concat(table.numbers[at] for at in since).to_frame(first)
    labels = pd.concat([table.labels] * len(since))
    unreadable = pd.concat(table.unreadable[at] for at in since).groupby(level=0).first()
    # Rows are put in the order of time, which tells apart the passes of a repeated hour.
    order = np.argsort(stamps.index, kind="stable")
    header = dict(enumerate(layout.header)) | {first: "usage"}
    header[layout.time[0]] += " end" if are_ends else ""
    table = Table(stamps.iloc[order], None, numbers.iloc[order], labels.iloc[order], {})
    table.unreadable[first] = unreadable
    return replace(layout, header=list(header.values())), table
