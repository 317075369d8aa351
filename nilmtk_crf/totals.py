"""Appliances together draw no more than the home does."""

import numpy as np

from nilmtk_crf.recording import Recording


def within_mains(watts: np.ndarray, mains: Recording) -> np.ndarray:
    """`watts`, (samples, appliances), scaled down in the rows where they add up to over mains.

    Mains that is net of generation sets no such limit.
    """
    drawn, total = np.maximum(mains.mains, 0), watts.sum(axis=1)
    over = np.flatnonzero((total > drawn) & ~mains.generating())
    capped = watts.copy()
    capped[over] *= (drawn[over] / total[over])[:, None]
    return capped
