"""How long each reading stands, and mean power over a grid of equal periods."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from nilmtk_mc.datasets.store import SECOND

RUN = 5  # so many steps of about one length make a period
JITTER = 1.4  # the ratio within which steps are of about one length
GAP = 1.75  # periods; a longer step has lost a reading
LEAST_REGULAR_SHARE = 0.6
RARE = 0.02
LEAST_HOLD = 3600  # seconds for which mains may go unchanged, however often it usually changes
FOR_EVER = 1e10  # seconds
PERIODS = (1, 2, 5, 10, 15, 30, 60, 300, 900, 1800, 3600, 86400)
ROWS_ALWAYS_ALLOWED = 2_000_000
MOST_ROWS_PER_READING = 10


class Rhythm(NamedTuple):
    steps: np.ndarray  # seconds from each row to the next; infinite for the last
    periods: np.ndarray  # seconds that are usual around each row
    longest: np.ndarray  # the longest step from each row that is no gap
    is_regular: bool
    on_change: bool

    @property
    def seconds(self) -> np.ndarray:
        """For how long each reading stands."""
        return np.where(
            self.steps <= self.longest, self.steps, np.minimum(self.periods, self.steps)
        )


class Intervals(NamedTuple):
    """A quantity that is constant from each start (in nanoseconds) for some seconds."""

    starts: np.ndarray
    seconds: np.ndarray
    values: np.ndarray
    period: float  # the grid that suits it
    is_steady: bool  # whether its rows are all one period long, and so need no grid


def find_rhythm(
    times: np.ndarray, values: np.ndarray, on_change: bool | None, holds_for_ever: bool = False
) -> Rhythm:
    """From two or more sorted times; `on_change` is None if the readings are to show it."""
    steps = np.diff(times) / SECOND
    periods = _periods(steps)
    on_time = np.abs(steps - periods) <= np.maximum((JITTER - 1) * periods, 1)
    is_regular = on_time.mean() >= LEAST_REGULAR_SHARE
    changes = np.diff(values)
    if on_change is None:
        is_erratic = not is_regular or (~on_time & (steps < periods / 2)).mean() > RARE
        never_repeats = len(steps) > RUN and (changes == 0).sum() <= 1 + RARE * len(steps)
        on_change = never_repeats and (is_erratic or _skips_repeats(changes))
    if on_change:
        is_regular = len(steps) >= RUN and on_time.mean() >= 1 - RARE
    periods = periods if is_regular else np.full(len(steps), min(np.median(steps), 60))
    periods = np.r_[periods, periods[-1]]
    long_step = np.quantile(steps, 0.9, method="lower")
    longest = GAP * periods if is_regular else np.full(len(times), 3 * long_step)
    if on_change:
        held = np.maximum(longest, max(LEAST_HOLD, 100 * long_step))
        longest = np.where((values == 0) | holds_for_ever, FOR_EVER, held)
    return Rhythm(np.r_[steps, np.inf], periods, longest, bool(is_regular), bool(on_change))


def intervals_of(
    starts: np.ndarray, seconds: np.ndarray, values: np.ndarray, rhythm: Rhythm
) -> Intervals:
    if rhythm.is_regular:
        finest = np.quantile(rhythm.periods, RARE, method="lower")
        period = float(np.median(seconds[rhythm.periods[: len(seconds)] <= JITTER * finest]))
    else:
        period = max(p for p in PERIODS if p <= max(1, rhythm.periods[0]))
    if not (known := ~np.isnan(values)).all():
        starts, seconds, values = starts[known], seconds[known], values[known]
    is_steady = rhythm.is_regular and bool((seconds <= max(GAP * period, period + 1)).all())
    return Intervals(starts, seconds, values, period, is_steady)


def on_one_index(mains: Sequence[Intervals], others: Sequence[Intervals]) -> pd.DataFrame:
    """A column for each, indexed by nanoseconds. `attrs["period"]` is that of a grid, if any."""
    every, period = [*mains, *others], min(part.period for part in mains)
    if all(one.is_steady and _in_step(one, mains[0]) for one in every):
        columns = [pd.Series(one.values, one.starts, copy=False) for one in every]
        return pd.concat(columns, axis=1, sort=True, copy=False)
    starts, period = _grid(every, max(1, round(period)))
    frame = pd.DataFrame({at: _means(one, starts, period) for at, one in enumerate(every)}, starts)
    frame.attrs["period"] = period
    return frame


def _periods(steps: np.ndarray) -> np.ndarray:
    """Around each step, the length of the last run of even steps; a logger may change it."""
    usual = np.quantile(steps, 0.5, method="lower")
    windows = pd.Series(steps).rolling(RUN)
    runs = windows.mean().where(windows.max() <= JITTER * windows.min()).bfill(limit=RUN - 1)
    runs = runs.mask((runs / usual).between(1 / JITTER, JITTER), usual)
    # Dropouts make a few even runs by chance.
    if steps[runs > usual].sum() < RARE * steps[runs.notna()].sum() / 4:
        runs = runs.mask(runs > usual)
    return runs.ffill().bfill().fillna(usual).to_numpy()


def _skips_repeats(changes: np.ndarray) -> bool:
    """Whether readings often go up or down by the least amount, and yet hardly ever repeat."""
    least = np.nanmin(np.abs(changes[changes != 0]), initial=np.inf)
    often = min(np.isclose(changes, least).sum(), np.isclose(changes, -least).sum())
    return often >= 10 * max(1, (changes == 0).sum())


def _in_step(one: Intervals, mains: Intervals) -> bool:
    if np.array_equal(one.starts, mains.starts):
        return True
    shared = len(np.intersect1d(one.starts, mains.starts, assume_unique=True))
    alike = 1 / JITTER <= one.period / mains.period <= JITTER
    return alike and shared >= min(len(one.starts), len(mains.starts)) / 2


def _grid(every: Sequence[Intervals], period: int) -> tuple[np.ndarray, int]:
    """The starts of the periods that any interval touches; gaps take no memory."""
    stretches = [
        _joined(one.starts, one.starts + np.round(one.seconds * SECOND).astype(np.int64))
        for one in every
        if len(one.starts)
    ]
    starts, ends = _joined(*map(np.concatenate, zip(*stretches, strict=True)))

    most = max(ROWS_ALWAYS_ALLOWED, MOST_ROWS_PER_READING * sum(len(one.starts) for one in every))
    least = (ends - starts).sum() / SECOND / most
    period = min(p for p in (period, *PERIODS) if p >= max(period, least))
    step = period * SECOND
    origin = every[0].starts[0] // (60 * SECOND) * 60 * SECOND if period > 60 else 0
    first, stop = (starts - origin) // step, -((origin - ends) // step)
    first[1:] = np.maximum(first[1:], stop[:-1])
    counts = stop - first
    places = np.repeat(first - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())
    return origin + places * step, period


def _joined(starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The starts and ends of the stretches that some intervals cover."""
    order = np.argsort(starts, kind="stable")
    starts, ends = starts[order], np.maximum.accumulate(ends[order])
    breaks = np.flatnonzero(starts[1:] > ends[:-1])
    return starts[np.r_[0, breaks + 1]], ends[np.r_[breaks, -1]]


def _means(one: Intervals, starts: np.ndarray, period: int) -> np.ndarray:
    """Weighted by time, so that energy is kept; NaN where under half a period is known."""
    if not len(one.starts):
        return np.full(len(starts), np.nan)
    bounds = np.stack([starts, starts + period * SECOND])
    rows = np.maximum(np.searchsorted(one.starts, bounds, side="right") - 1, 0)
    into_row = np.clip((bounds - one.starts[rows]) / SECOND, 0, one.seconds[rows])

    def integral(rates: np.ndarray) -> np.ndarray:
        before = np.r_[0, np.cumsum(rates * one.seconds)]
        return np.diff(before[rows], axis=0)[0] + np.diff(rates[rows] * into_row, axis=0)[0]

    covered = integral(np.ones(len(one.starts)))
    return integral(one.values) / np.where(covered >= period / 2, covered, np.nan)
