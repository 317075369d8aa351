"""The mains that a fitted model is asked about, as arrays."""

import logging
from typing import NamedTuple

import numpy as np
import pandas as pd

from nilmtk_crf.host import frames, signals
from nilmtk_crf.recording import Recording

log = logging.getLogger(__name__)

NOTABLE_GAPS = 0.01  # of the time that the frames span


class UsableRows(NamedTuple):
    """The rows of one frame that have a reading, or that lie in a short dropout."""

    times: np.ndarray
    mains: Recording | None  # None if there is no such row


def check_frame(frame: pd.DataFrame, period: float) -> None:
    frames.check_size(len(frame))
    steps = frames.steps_between(frames.timestamps(frame))
    frames.check_period(steps, period, "The mains have", "the model was trained at")


def usable_rows(table: pd.DataFrame, building: int, period: float) -> UsableRows:
    """`table` holds power, and then the extra signals."""
    power, *extra = frames.columns_of(table)
    readings = frames.align([power, *(signals.filled(signal, power) for signal in extra)], building)
    if not len(readings.times):
        return UsableRows(readings.times, None)
    readings = frames.bridge(readings, 1 + len(extra), period)
    return UsableRows(readings.times, frames.to_recording([readings], 1 + len(extra), period)[0])


def warn_of_gaps(homes: list[UsableRows], period: float) -> None:
    spanned = sum((times[-1] - times[0]) / 1e9 + period for times, _ in homes if len(times))
    lost = spanned - period * sum(len(home.times) for home in homes)
    if lost > NOTABLE_GAPS * spanned:
        log.warning(
            "The energy leaves out %.1f of %.1f hours, in gaps of mains too long to bridge",
            lost / 3600,
            spanned / 3600,
        )
