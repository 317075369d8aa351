"""An appliance's training watts, which are NaN wherever its plug has no reading."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from nilmtk_crf.recording import Recording
from nilmtk_crf.rolling import rolling_max

REACH = 300  # seconds; mains this near to a reading of the plug is kept, as its context
OFF_MARGIN = 10.0  # watts above standby that still count as off


def metered_rows(mains: Recording, watts: np.ndarray) -> np.ndarray:
    """A mask of the stretches and homes that have the plug, its short dropouts included."""
    reach = max(round(REACH / mains.period), 2)
    return rolling_max(np.isfinite(watts).astype(np.float32), mains.lengths, reach, reach) > 0


def metered(mains: Recording, watts: np.ndarray) -> tuple[Recording, np.ndarray]:
    keep = metered_rows(mains, watts)
    if not keep.all():
        mains, watts = mains.select(keep), watts[keep]
    return mains, np.ascontiguousarray(watts)


def standby(watts: np.ndarray) -> float:
    return float(np.quantile(watts, 0.1))


def one_standby(mains: Recording, watts: np.ndarray) -> np.ndarray:
    """The watts with every home's machine idling as the most frugal one does.

    Otherwise one that idles at 50 W would count as running all day.
    """
    plugs = [(rows, known(watts[rows])) for rows, _ in homes(mains)]
    idling = [(rows, standby(readings)) for rows, readings in plugs if len(readings)]
    lowest, levelled = min(own for _, own in idling), watts.copy()
    for rows, own in idling:
        readings = watts[rows]
        idle = readings <= own + OFF_MARGIN
        levelled[rows] = np.where(idle, np.maximum(readings - (own - lowest), 0), readings)
    return levelled


def known(watts: np.ndarray) -> np.ndarray:
    return watts[np.isfinite(watts)]


def bridged(watts: np.ndarray) -> np.ndarray:
    """The watts with straight lines through their dropouts."""
    read = np.isfinite(watts)
    if read.all():
        return watts
    return np.interp(np.arange(len(watts)), np.flatnonzero(read), watts[read]).astype(np.float32)


def homes(mains: Recording) -> Iterator[tuple[slice, Recording]]:
    """Each building's rows, and its recording."""
    firsts = mains.starts[np.diff(mains.buildings, prepend=-1) != 0]
    for start, stop in pairwise([*firsts.tolist(), len(mains)]):
        yield (rows := slice(start, stop)), mains.rows(rows)
