"""A breakdown as tables, for its CSV files and its page."""

import numpy as np
import pandas as pd

from nilmtk_mc.breakdown.meter import HOUR
from nilmtk_mc.breakdown.parts import RETURNED, Breakdown

ENERGIES = ["kWh", "kWh low", "kWh high"]
HOURS_READ = "hours with readings"


def totals(breakdown: Breakdown, price: float | None) -> pd.DataFrame:
    """A row for each appliance and each other part. One that was not found has no figure."""
    sums = breakdown.kwh.sum()
    parts = list(dict.fromkeys([*breakdown.verdicts, *sums.index]))
    table = pd.DataFrame(np.nan, pd.Index(parts, name="part"), ENERGIES).assign(kWh=sums)
    for name in breakdown.found:
        table.loc[name, ENERGIES[1:]] = breakdown.range_of(name)
    if price is not None:
        table[[name.replace("kWh", "cost") for name in ENERGIES]] = price * table[ENERGIES]
        table.loc[table.index == RETURNED, "cost"] = np.nan  # it is sold at another price
    table.insert(0, "result", [str(breakdown.verdicts.get(name, "")) for name in parts])
    return table


def by_day(breakdown: Breakdown) -> pd.DataFrame:
    """kWh on each day that has readings."""
    rows = breakdown.kwh.assign(**{HOURS_READ: breakdown.meter.durations / HOUR})
    return rows.groupby(breakdown.meter.days.rename("date")).sum()


def by_hour(breakdown: Breakdown) -> pd.DataFrame:
    """The mean kWh in each hour of the day, where the readings are close enough to tell."""
    meter = breakdown.meter
    means = breakdown.kwh.groupby(meter.clock.hour.rename("hour")).mean() * HOUR / meter.period
    return means if meter.shows_hours else means[:0]


def runs(breakdown: Breakdown) -> pd.DataFrame:
    """Every run, in order of time."""
    columns = ["appliance", "start", "end", "kWh"]
    each = [own.assign(appliance=name) for name, own in breakdown.runs.items()]
    table = pd.concat(each) if each else pd.DataFrame(columns=columns)
    return table.sort_values("start", kind="stable")[columns].set_index("appliance")


def watts(breakdown: Breakdown) -> pd.DataFrame:
    """Mains, and the likeliest watts of each appliance that was found."""
    mains = breakdown.meter.watts
    columns = {"mains": mains} | {name: own.likeliest for name, own in breakdown.found.items()}
    return pd.DataFrame(columns, mains.index).rename_axis("timestamp")
