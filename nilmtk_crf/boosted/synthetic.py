"""More training data from the same homes: the appliance's runs moved, and strange loads added."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from nilmtk_crf.boosted.imprint import imprint
from nilmtk_crf.boosted.labels import bridged, homes
from nilmtk_crf.boosted.strangers import DAY, panels, strangers, thermostats
from nilmtk_crf.recording import Recording
from nilmtk_crf.rolling import rolling_max, shifted

JITTER = 3600  # seconds; moving by whole days otherwise keeps habits at their time of day
PAUSE = 900  # seconds; a run of the appliance may pause for twice this
SCALE_SPREAD = 0.02  # of each run's watts
BASE_LOAD_SPREAD = 15.0  # watts
MOST_HOUSES, MOST_ROWS, ENOUGH_ON_ROWS = 20, 1_500_000, 50_000


def houses_wanted(n_rows: int, n_on_rows: int) -> int:
    """Synthetic houses help where real examples are few, and do harm where they abound.

    There is always one, since only they have thermostats and solar panels.
    """
    return max(min(MOST_HOUSES, MOST_ROWS // n_rows, ENOUGH_ON_ROWS // n_on_rows), 1)


def synthetic_houses(
    mains: Recording, watts: np.ndarray, off: float, count: int, rng: np.random.Generator
) -> Iterator[tuple[Recording, np.ndarray]]:
    """`count` new pairs of mains and appliance watts, on the same timestamps."""
    if count == 0:
        return
    whole, own, sizes = bridged(watts), np.empty_like(mains.signals), []
    for rows, home in homes(mains):  # each has its own machine, and its own meters
        own[rows] = share = imprint(home, whole[rows])
        if (on := whole[rows] > off).any():
            sizes.append(float(np.quantile(share[on, 0], 0.9)))
    rest, per_watt = mains.signals - own, _per_watt(mains)
    lowest = np.where(mains.generating(), np.float32(-np.inf), np.float32(0))
    np.maximum(rest[:, 0], lowest, out=rest[:, 0])
    n_rows, period = len(mains), mains.period
    day, pause = DAY / period, round(PAUSE / period)
    for _ in range(count):
        days = rng.integers(1, int(n_rows / day)) if n_rows >= 2 * day else rng.random()
        shift = round(days * day + rng.normal(0, JITTER / period))
        busy = rolling_max(np.roll(whole, shift), mains.lengths, pause, pause) > off
        run = np.cumsum(np.diff(busy, prepend=False))
        scales = rng.lognormal(0, SCALE_SPREAD, run[-1] + 1).astype(np.float32)[run]

        added = strangers(n_rows, period, sizes, rng) + thermostats(n_rows, period, sizes, rng)
        added += np.float32(rng.normal(0, BASE_LOAD_SPREAD))
        added = np.maximum(added, lowest - rest[:, 0]) - panels(n_rows, period, rng)
        signals = rest + added[:, None] * per_watt + np.roll(own, shift, axis=0) * scales[:, None]
        moved = np.roll(watts, shift)
        yield replace(mains, signals=signals), np.where(moved > off, moved * scales, moved)


def _per_watt(mains: Recording) -> np.ndarray:
    """What a watt of the usual loads adds to each signal."""
    steps = np.array([x - shifted(x, mains.lengths, -1) for x in mains.signals.T.copy()], float)
    together = (steps * steps[0]).sum(axis=1)
    return np.array([1, *together[1:] / max(together[0], 1)], np.float32)
