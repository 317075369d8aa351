"""A simulated house, for demos and tests that need no download."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

START = pd.Timestamp("2024-01-01", tz="Europe/London")
MAX_ROWS = 100_000_000
MINUTE, HOUR, DAY = 60, 3600, 86400


class Load(NamedTuple):
    """An appliance that people switch on."""

    phases: Sequence[tuple[float, float]]  # (minutes, watts) of one run
    hours: Sequence[float]  # the times of day around which it may be used
    chance: float  # of a run at each of those times
    standby: float = 0.0
    spread: float = 0.05  # how much the length of a run varies


TUMBLING = [(1.5, 210), (0.5, 40)]
METERED = {
    "dish washer": Load(
        [(6, 90), (17, 2050), (32, 110), (4, 25), (13, 2050), (3, 90), (15, 15)], [9, 20.5], 0.45, 1
    ),
    "washing machine": Load(
        [(3, 30), *TUMBLING * 2, (14, 1900), *TUMBLING * 18, (4, 330), (6, 520)], [10, 17], 0.4, 2
    ),
    "kettle": Load([(2.8, 2750)], [7, 10.5, 15, 19, 22], 0.75, 0, 0.25),
    "microwave": Load([(3, 1250)], [7.5, 12.5, 18.5], 0.65, 3, 0.4),
}
UNMETERED = {
    "lights": Load([(45, 70), (110, 190), (60, 110)], [6, 17.5], 0.95, 0, 0.25),
    "television": Load([(130, 95)], [13, 20], 0.7, 4, 0.35),
    "oven": Load([(11, 2200), *[(4, 45), (2, 2200)] * 6], [18], 0.4, 0, 0.15),
    "toaster": Load([(2.5, 900)], [7.5], 0.6, 0, 0.2),
    "vacuum cleaner": Load([(7, 1100), (2, 0), (6, 1100)], [11], 0.2, 0, 0.3),
    "computer": Load([(50, 60), (25, 140), (80, 70)], [9, 15], 0.6, 2, 0.3),
}


def simulate_house(days: float, period: int = 60, seed: int = 0) -> pd.DataFrame:
    """Simulate one home from 1 January 2024, London time; each seed is another home.

    Returns mean watts over each `period` seconds in the columns "mains", "fridge",
    "dish washer", "washing machine", "kettle" and "microwave". Mains also holds unmetered
    loads and noise. The rows of a few outages are missing.

    >>> house = simulate_house(days=2, period=30)
    >>> mains, kettle = house["mains"], house["kettle"]
    """
    if period < 1 or period != int(period):
        raise ValueError(f"period must be a whole number of seconds, not {period!r}")
    if not 1 <= days * DAY / period <= MAX_ROWS:
        raise ValueError(f"{days} days at {period} s is not between 1 and {MAX_ROWS:,} rows")
    # The home has its own stream, so that it is the same at every period.
    home, meter = np.random.default_rng(seed).spawn(2)
    edges = np.arange(int(days * DAY / period) + 1, dtype=float) * period
    kept = _outside_outages(edges[:-1], home)

    def measured(watts: np.ndarray, noise: float) -> np.ndarray:
        watts = watts[kept]
        return watts * (1 + noise * meter.standard_normal(len(watts), dtype=np.float32))

    columns = {"fridge": measured(_fridge(edges, home), 0.015)}
    for name, load in METERED.items():
        columns[name] = measured(_switched(load, edges, home), 0.01)
    rest = np.full(len(kept), home.uniform(50, 110), dtype=np.float32)
    for load in UNMETERED.values():
        rest += _switched(load, edges, home)
    columns = {"mains": measured(rest, 0.025) + sum(columns.values()), **columns}

    times = START.value + np.flatnonzero(kept) * int(period) * 10**9
    index = pd.DatetimeIndex(times.view("M8[ns]"), tz="UTC", name="timestamp")
    for watts in columns.values():
        watts.round(1, out=watts)
    return pd.DataFrame(columns, index=index.tz_convert(START.tz), copy=False)


def _fridge(edges: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    on, off, watts = rng.uniform(14, 24), rng.uniform(24, 42), rng.uniform(80, 135)
    cycles = int(1.5 * edges[-1] / ((on + off) * MINUTE)) + 2
    # A surge as the compressor starts, a draw that sinks as the cabinet cools, then rest.
    seconds = np.array([0.05, 0.3 * on, 0.7 * on, off]) * MINUTE
    seconds = seconds * rng.uniform(0.8, 1.2, (cycles, 4))
    levels = np.tile([4 * watts, 1.08 * watts, watts, 0], cycles)
    starts = np.cumsum(seconds) - seconds.ravel() - rng.uniform(0, on + off) * MINUTE
    return _mean_watts(starts, levels, edges)


def _switched(load: Load, edges: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    minutes, watts = np.array(load.phases, dtype=float).T
    minutes *= rng.uniform(0.85, 1.15, len(minutes))
    watts *= rng.uniform(0.9, 1.1)

    midnights = np.arange(0, edges[-1], DAY)
    usual = (midnights[:, None] + (np.array(load.hours) + rng.uniform(-1, 1)) * HOUR).ravel()
    usual = usual[rng.random(len(usual)) < load.chance]
    begins = np.sort(usual + rng.normal(0, 0.8 * HOUR, len(usual)))
    stretch = rng.lognormal(0, load.spread, (len(begins), 1))
    starts = begins[:, None] + np.r_[0, np.cumsum(minutes)] * MINUTE * stretch
    levels = np.r_[watts, load.standby] * rng.normal(1, 0.015, (len(begins), 1))

    # A run that would begin while an earlier one is going does not happen.
    free = begins > np.r_[-np.inf, np.maximum.accumulate(starts[:, -1])][:-1]
    return _mean_watts(
        np.r_[-DAY, starts[free].ravel()], np.r_[load.standby, levels[free].ravel()], edges
    )


def _mean_watts(starts: np.ndarray, levels: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Average, between `edges`, a draw that holds each level from its start to the next."""
    times = np.r_[starts, max(starts[-1], edges[-1]) + 1]
    joules = np.r_[0, np.cumsum(levels * np.diff(times))]
    watts = np.diff(np.interp(edges, times, joules / (edges[1] - edges[0]))).astype(np.float32)
    return watts.clip(min=0, out=watts)


def _outside_outages(seconds: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One outage of 10 to 90 minutes in every four days."""
    kept = np.ones(len(seconds), dtype=bool)
    for first_day in np.arange(0, seconds[-1], 4 * DAY):
        start = first_day + rng.uniform(0.25, 3.75) * DAY
        first, last = np.searchsorted(seconds, [start, start + rng.uniform(10, 90) * MINUTE])
        kept[first:last] = False
    return kept
