"""More training data from the same house: the appliance's runs, moved over the other loads."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from nilmtk_crf.boosted.rolling import rolling_max, shifted
from nilmtk_crf.recording import Recording

DAY = 86_400
JITTER = 3600  # seconds; moving by whole days otherwise keeps habits at their time of day
PAUSE = 900  # seconds; a run of the appliance may pause for twice this
SCALE_SPREAD = 0.02  # of each run's watts
BASE_LOAD_SPREAD = 30.0  # watts
LEAST_CHANGE = 20.0  # watts
RIDGE = 1.0
MOST_HOUSES, MOST_ROWS, ENOUGH_ON_ROWS = 10, 300_000, 50_000


def houses_wanted(n_rows: int, n_on_rows: int) -> int:
    """Synthetic houses help where real examples are few. Where they abound, they do harm."""
    return min(MOST_HOUSES, MOST_ROWS // n_rows, ENOUGH_ON_ROWS // n_on_rows)


def synthetic_houses(
    mains: Recording, watts: np.ndarray, off: float, count: int, rng: np.random.Generator
) -> Iterator[tuple[Recording, np.ndarray]]:
    """`count` new pairs of mains and appliance watts, on the same timestamps."""
    if count == 0:
        return
    response = _response(mains, watts)
    rest = mains.signals - _neighbours(watts, mains.lengths) @ response
    np.maximum(rest[:, 0], 0, out=rest[:, 0])
    day, pause = DAY / mains.period, round(PAUSE / mains.period)
    for _ in range(count):
        days = rng.integers(1, int(len(watts) / day)) if len(watts) >= 2 * day else rng.random()
        moved = np.roll(watts, round(days * day + rng.normal(0, JITTER / mains.period)))
        busy = rolling_max(moved, mains.lengths, pause, pause) > off
        run = np.cumsum(np.diff(busy, prepend=False))
        scales = rng.lognormal(0, SCALE_SPREAD, run[-1] + 1).astype(np.float32)
        moved = np.where(moved > off, moved * scales[run], moved)
        signals = rest.copy()
        signals[:, 0] = np.maximum(rest[:, 0] + rng.normal(0, BASE_LOAD_SPREAD), 0)
        signals += _neighbours(moved, mains.lengths) @ response
        yield replace(mains, signals=signals), moved


def _response(mains: Recording, watts: np.ndarray) -> np.ndarray:
    """What a watt of the appliance adds to each signal, a sample late, on time and early.

    Meters differ in timing and in the kind of power they read. Subtracting the sub-meter as it
    is would leave the appliance's ghost behind. This is a least-absolute-error fit to the steps.
    """
    changes = np.diff(_neighbours(watts, mains.lengths), axis=0)
    useful = np.abs(changes).max(axis=1) > LEAST_CHANGE
    useful[mains.starts[1:] - 1] = False
    causes, effects = changes[useful].astype(np.float64), np.diff(mains.signals, axis=0)[useful]
    response = np.zeros((3, effects.shape[1]))
    response[1, 0] = 1
    for signal, effect in enumerate(effects.T):
        usual = response[:, signal].copy()
        floor = 0.02 * np.abs(effect).mean() + 1e-6 if len(effect) else 1
        for _ in range(15):
            weighted = causes.T / np.maximum(np.abs(effect - causes @ response[:, signal]), floor)
            response[:, signal] = np.linalg.solve(
                weighted @ causes + RIDGE * np.eye(3), weighted @ effect + RIDGE * usual
            )
    return response.astype(np.float32)


def _neighbours(watts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    return np.column_stack([shifted(watts, lengths, -1), watts, shifted(watts, lengths, 1)])
