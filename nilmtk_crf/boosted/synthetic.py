"""More training data from the same house: the appliance's runs moved, and strange loads added."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from nilmtk_crf.boosted.imprint import imprint
from nilmtk_crf.boosted.rolling import rolling_max
from nilmtk_crf.recording import Recording

DAY = 86_400
JITTER = 3600  # seconds; moving by whole days otherwise keeps habits at their time of day
PAUSE = 900  # seconds; a run of the appliance may pause for twice this
SCALE_SPREAD = 0.02  # of each run's watts
BASE_LOAD_SPREAD = 15.0  # watts
MOST_HOUSES, MOST_ROWS, ENOUGH_ON_ROWS = 20, 1_500_000, 50_000

STRANGERS_A_DAY = 4
STRANGER_WATTS, STRANGER_SECONDS = (100, 4000), (60, 7200)
LOOKALIKE_RATIO = 1.22  # a stranger this close to the appliance's watts is left out


def houses_wanted(n_rows: int, n_on_rows: int) -> int:
    """Synthetic houses help where real examples are few. Where they abound, they do harm."""
    return min(MOST_HOUSES, MOST_ROWS // n_rows, ENOUGH_ON_ROWS // n_on_rows)


def synthetic_houses(
    mains: Recording, watts: np.ndarray, off: float, count: int, rng: np.random.Generator
) -> Iterator[tuple[Recording, np.ndarray]]:
    """`count` new pairs of mains and appliance watts, on the same timestamps."""
    if count == 0:
        return
    own = imprint(mains, watts)
    rest, per_watt = mains.signals - own, _per_watt(mains)
    np.maximum(rest[:, 0], 0, out=rest[:, 0])
    full_watts = float(np.quantile(own[watts > off, 0], 0.9))
    day, pause = DAY / mains.period, round(PAUSE / mains.period)
    for _ in range(count):
        days = rng.integers(1, int(len(watts) / day)) if len(watts) >= 2 * day else rng.random()
        shift = round(days * day + rng.normal(0, JITTER / mains.period))
        moved = np.roll(watts, shift)
        busy = rolling_max(moved, mains.lengths, pause, pause) > off
        run = np.cumsum(np.diff(busy, prepend=False))
        scales = rng.lognormal(0, SCALE_SPREAD, run[-1] + 1).astype(np.float32)[run]

        added = strangers(len(watts), mains.period, full_watts, rng)
        added = np.maximum(added + np.float32(rng.normal(0, BASE_LOAD_SPREAD)), -rest[:, 0])
        signals = rest + added[:, None] * per_watt + np.roll(own, shift, axis=0) * scales[:, None]
        yield replace(mains, signals=signals), np.where(moved > off, moved * scales, moved)


def strangers(n_rows: int, period: float, unlike: float, rng: np.random.Generator) -> np.ndarray:
    """The watts of loads that the house never had.

    Without them the trees take any new large load for the largest that they know.
    """
    count = rng.poisson(STRANGERS_A_DAY * n_rows * period / DAY)
    watts = _log_uniform(*STRANGER_WATTS, count, rng)
    watts *= (watts > unlike * LOOKALIKE_RATIO) | (watts < unlike / LOOKALIKE_RATIO)
    starts = rng.uniform(0, n_rows, count)
    ends = starts + _log_uniform(*STRANGER_SECONDS, count, rng) / period
    # A switch falls within a sample, which averages the watts before and after.
    late, rows = np.modf(np.minimum([*starts, *ends], n_rows))
    steps = np.concatenate([watts, -watts])
    shares = np.concatenate([steps * (1 - late), steps * late])
    changes = np.bincount(np.concatenate([rows, rows + 1]).astype(int), shares, n_rows)
    return changes[:n_rows].cumsum().astype(np.float32)


def _log_uniform(low: float, high: float, count: int, rng: np.random.Generator) -> np.ndarray:
    return low * (high / low) ** rng.random(count)


def _per_watt(mains: Recording) -> np.ndarray:
    """What a watt of the house's usual loads adds to each signal."""
    steps = np.diff(mains.signals, axis=0).astype(np.float64)
    together = (steps * steps[:, :1]).sum(axis=0)
    return np.array([1, *together[1:] / max(together[0], 1)], np.float32)
