"""Years of fast readings hold far more parts than composite homes need, so some weeks stand in."""

from collections.abc import Sequence

import numpy as np

from nilmtk_crf.composite.labels import homes
from nilmtk_crf.composite.strangers import DAY
from nilmtk_crf.recording import Recording

ENOUGH_ROWS = 1_500_000  # of one home; it is kept whole up to twice this
WEEK = 7 * DAY


def excerpt(
    mains: Recording, watts: np.ndarray, offs: Sequence[float]
) -> tuple[Recording, np.ndarray]:
    """Evenly spread weeks of each long home. `watts` is (samples, appliances).

    Each appliance keeps its share of the weeks in which it is read, and of those in which it runs.
    """
    keep, week = np.ones(len(mains), bool), max(round(WEEK / mains.period), 1)
    for rows, home in homes(mains):
        if (every := len(home) // ENOUGH_ROWS) > 1:
            marks = np.column_stack([keep[rows], np.isfinite(watts[rows]), watts[rows] > offs])
            marked = np.logical_or.reduceat(marks, np.arange(0, len(home), week))
            chosen = (marked & (marked.cumsum(axis=0) % every == 1)).any(axis=1)
            keep[rows] = np.repeat(chosen, week)[: len(home)]
    return (mains, watts) if keep.all() else (mains.select(keep), watts[keep])
