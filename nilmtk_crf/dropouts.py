"""Missing readings: short dropouts are bridged, and rows without a label are set aside.

Models get their labels as watts, with NaN wherever there is none.
"""

import numpy as np

from nilmtk_crf.recording import Recording, kept_lengths

BRIDGED_SECONDS, BRIDGED_SAMPLES = 600, 3  # a dropout within either limit is short
CONTEXT_ROWS = 100  # about a network's window


def longest_dropout(period: float) -> int:
    """The most samples in a row that are bridged."""
    return max(int(BRIDGED_SECONDS / period), BRIDGED_SAMPLES)


def interpolated(values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """A copy with the rows in the mask `wanted` on a line between the readings around them."""
    known, values = np.flatnonzero(~np.isnan(values)), values.copy()
    values[wanted] = np.interp(np.flatnonzero(wanted), known, values[known])
    return values


def bridged_watts(mains: Recording, watts: np.ndarray) -> np.ndarray:
    """One appliance's watts with its short dropouts filled in. They are not to be labels."""
    firsts, lengths = _unlabelled_stretches(mains, watts)
    inside = ~np.isin(firsts, mains.starts) & ~np.isin(firsts + lengths, mains.starts)
    short = inside & (firsts + lengths < len(mains)) & (lengths <= longest_dropout(mains.period))
    wanted = np.isnan(watts)
    wanted[wanted] = np.repeat(short, lengths)
    return interpolated(watts, wanted) if wanted.any() else watts


def around_labels(mains: Recording, watts: np.ndarray) -> tuple[Recording, np.ndarray]:
    """One appliance's part of a recording: its labelled rows, and short stretches beside them."""
    firsts, lengths = _unlabelled_stretches(mains, watts)
    run = np.searchsorted(mains.starts, firsts, side="right") - 1
    short = (lengths <= CONTEXT_ROWS) & (lengths < mains.lengths[run])
    if short.all():
        return mains, watts
    keep = ~np.isnan(watts)
    keep[~keep] = np.repeat(short, lengths)
    return mains.select(keep), watts[keep]


def _unlabelled_stretches(mains: Recording, watts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first row and the length of each stretch of NaN within a run."""
    missing = np.isnan(watts)
    lengths = kept_lengths(mains.lengths, missing)
    return np.flatnonzero(missing)[np.cumsum(lengths) - lengths], lengths
