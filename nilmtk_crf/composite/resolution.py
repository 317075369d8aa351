"""A meter that reads in coarse steps, such as whole amperes, must do so in composite homes too.

Otherwise a reading between two steps tells the trees that a home is made up, and what they learn
from it does not hold for the real meter.
"""

import numpy as np

MOST_ROWS = 100_000  # that are looked at
COARSE = 0.01  # of the signal's standard deviation; finer steps are lost in its noise
ON_STEP, LEAST_ON_STEP = 0.01, 0.8  # of a step, and of the readings: bridged ones lie between
LEAST_LEVELS = 8  # fewer may be the loads' own sizes
FLICKER = 0.2  # of a step: a steady load near the middle of two steps is read as either


def resolution(signal: np.ndarray) -> float:
    """The step in which the signal is read, or 0 if it is too fine to matter."""
    readings = signal[:MOST_ROWS]
    changes = np.abs(np.diff(readings)).round(4)
    sizes, counts = np.unique(changes[changes > 0], return_counts=True)
    if not len(sizes) or (step := sizes[counts.argmax()]) < COARSE * readings.std():
        return 0.0
    levels = np.round(readings / step)
    on_step = np.abs(readings / step - levels) < ON_STEP
    coarse = on_step.mean() >= LEAST_ON_STEP and len(np.unique(levels[on_step])) >= LEAST_LEVELS
    return float(step) if coarse else 0.0


def round_readings(signals: np.ndarray, steps: np.ndarray, rng: np.random.Generator) -> None:
    """Round `signals`, (homes, samples, signals), to their `steps`, (homes, signals)."""
    homes, numbers = np.nonzero(steps)
    step, exact = steps[homes, numbers, None], signals[homes, :, numbers]
    signals[homes, :, numbers] = step * np.round(exact / step + rng.normal(0, FLICKER, exact.shape))
