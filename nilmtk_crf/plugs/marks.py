"""Negative readings: a logger's mark for "missing", or a sensor's drift around zero."""

import numpy as np

from nilmtk_crf.plugs.home import Home
from nilmtk_crf.plugs.switches import LEAST_STEP, SHOWN, Switches, mean_of

DEEPEST_DRIFT = -90.0  # watts; -99, -999 and the like are always marks
LEAST_SWITCHES = 5  # to judge by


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
    mark = watts[marked].min()
    return mended, f"left out {marked.sum()} readings such as {mark:g}, which mean 'missing'"


def _means_off(home: Home, watts: np.ndarray, is_value: np.ndarray) -> bool:
    """Whether the appliance rests at this value, and the plug does not just fall silent."""
    share_of_rest = is_value.sum() / np.count_nonzero(watts < LEAST_STEP)
    switches = Switches.of(home, watts)
    if not len(switches):
        # With no run to go by, only a lasting -1 is taken for an outage.
        flickers = np.count_nonzero(is_value[1:] != is_value[:-1]) > is_value.sum() / 10
        return bool(flickers or watts[is_value][0] != -1)
    # Mains shows a switch to or from rest, but not a run that a mark cuts into.
    touches = np.abs(home.steps_of(is_value.astype(np.float32), switches.rows)) >= 0.5
    likeness = switches.likeness_on_time()
    own, n_own = mean_of(likeness[touches]), np.count_nonzero(touches)
    others = mean_of(likeness[~touches]) if len(switches) - n_own >= LEAST_SWITCHES else 0
    if share_of_rest >= 0.9:
        is_ruled_out = own < max(others / 2, 0.1) if n_own else not others
        return not is_ruled_out
    return bool(n_own >= LEAST_SWITCHES and own >= max(0.9 * others, SHOWN))
