"""An appliance's training watts, which are NaN wherever its plug has no reading."""

from collections.abc import Iterator

import numpy as np

from nilmtk_crf.boosted.clustering import OFF_MARGIN, standby
from nilmtk_crf.recording import Recording
from nilmtk_crf.rolling import rolling_max

REACH = 300  # seconds; mains this near to a reading of the plug is kept, as its context


def metered(mains: Recording, watts: np.ndarray) -> tuple[Recording, np.ndarray]:
    """The stretches and homes that have the plug. Its short dropouts stay, without labels."""
    read = np.isfinite(watts)
    if not read.all():
        reach = max(round(REACH / mains.period), 2)
        keep = rolling_max(read.astype(np.float32), mains.lengths, reach, reach) > 0
        mains, watts = mains.select(keep), watts[keep]
    return mains, np.ascontiguousarray(watts)


def one_standby(mains: Recording, watts: np.ndarray) -> np.ndarray:
    """The watts with every home's machine idling as the most frugal one does.

    Otherwise one that idles at 50 W would count as running all day.
    """
    idling = [(rows, standby(known(watts[rows]))) for rows, _ in homes(mains)]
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


def homes(mains: Recording) -> Iterator[tuple[np.ndarray | slice, Recording]]:
    """Each building's rows, and its recording."""
    buildings = np.unique(mains.buildings)
    if len(buildings) == 1:
        yield slice(None), mains
        return
    of_rows = mains.building_of_rows()
    for building in buildings:
        yield (rows := of_rows == building), mains.select(rows)
