"""Negative readings: a logger's mark for "missing", or a sensor's drift around zero."""

import numpy as np

from nilmtk_crf.plugs.home import Home
from nilmtk_crf.plugs.switches import LEAST_STEP, SHOWN, Switches, mean_of

DEEPEST_DRIFT = -90.0  # watts; -99, -999 and the like are always marks


def mend_marks(home: Home, watts: np.ndarray) -> tuple[np.ndarray, str]:
    """The readings with marks unlabelled, and other negative ones at zero."""
    if not (watts < 0).any():
        return watts, ""
    marked = watts < DEEPEST_DRIFT
    small = watts[(watts < 0) & ~marked]
    # Drift takes many values. A mark has one, though averaging blends it with its neighbours.
    if len(small) and (lowest := small.min()) == round(lowest) and np.mean(small == lowest) > 0.8:
        is_lowest = watts == lowest
        if not _means_off(home, np.where(marked, np.nan, watts), is_lowest):
            marked |= is_lowest
    mended = np.where(marked, np.nan, np.maximum(watts, 0))
    if not marked.any():
        return mended, ""
    return mended, f"{marked.sum()} readings such as {watts[marked].min():g} mean 'missing'"


def _means_off(home: Home, watts: np.ndarray, is_value: np.ndarray) -> bool:
    """Whether the appliance really switches off to this value, as mains shows."""
    switches = Switches.of(home, watts)
    if not len(switches):
        return bool((watts >= 0).any())
    touches = home.steps_of(is_value.astype(np.float32))[switches.rows] != 0
    if not touches.any():
        return False
    likeness = switches.likeness_at(0)
    own = mean_of(likeness[touches])
    others = mean_of(likeness[~touches]) if np.count_nonzero(~touches) >= 5 else 0
    is_usual = is_value.sum() >= np.count_nonzero(watts < LEAST_STEP) / 2
    return bool(own >= 0.8 * others and (own >= SHOWN or is_usual))
