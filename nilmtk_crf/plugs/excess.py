"""Readings that mains cannot have supplied."""

import numpy as np
from scipy.ndimage import maximum_filter1d

from nilmtk_crf.plugs.home import Home
from nilmtk_crf.plugs.switches import LEAST_STEP, SHOWN, Switches, mean_of

LARGEST_LOAD = 25_000.0  # watts of one appliance, on top of what mains usually reaches
MARGIN = 2500.0  # watts of a motor's start, which a plug may catch and mains miss
LEAST_SWITCHES = 20  # to say that a plug is not on this mains


def mend_impossible(home: Home, watts: np.ndarray) -> tuple[np.ndarray, str]:
    """Unlabel readings far above all of mains. This holds whatever the plug's clock says."""
    swing = home.mains.max() - min(home.mains.min(), 0)
    limit = min(1.5 * swing + 2 * MARGIN, 2 * home.usual_range[1] + LARGEST_LOAD)
    return _without(watts, watts > limit)


def mend_spikes(home: Home, watts: np.ndarray) -> tuple[np.ndarray, str]:
    """Unlabel readings far above both mains at the time and the appliance's other readings."""
    if not (watts > home.most_drawn + MARGIN).any():
        return watts, ""
    unmet = watts > _most_drawn_nearby(home) + MARGIN
    met = watts[watts <= home.most_drawn + MARGIN]
    return _without(watts, unmet & (watts > 1.5 * met.max(initial=0)))


def mismatch(home: Home, watts: np.ndarray) -> str:
    """The evidence that a plug does not belong to this mains at all, if there is any."""
    excess = watts > 1.5 * home.most_drawn + 100
    if not excess.any():
        return ""
    running = watts >= np.median(watts[excess]) - LEAST_STEP
    share = np.count_nonzero(excess & running) / np.count_nonzero(running)
    if share < 0.5:
        return ""
    switches = Switches.of(home, watts)
    likeness = switches.likeness_at(0)
    likeness = likeness[np.isfinite(likeness)]
    if len(likeness) < LEAST_SWITCHES or mean_of(likeness) >= SHOWN * 0.6:
        return ""
    return (
        f"it reads far more than mains in {share:.0%} of its highest readings (a median of "
        f"{np.median(watts[running]):.0f} W against {np.median(home.mains[running]):.0f} W), "
        f"and mains shows {np.count_nonzero(likeness >= SHOWN)} of its {len(likeness)} switches"
    )


def _most_drawn_nearby(home: Home) -> np.ndarray:
    most = np.nan_to_num(home.most_drawn, nan=np.inf)
    return maximum_filter1d(most, 2 * home.width + 1)


def _without(watts: np.ndarray, spikes: np.ndarray) -> tuple[np.ndarray, str]:
    if not spikes.any():
        return watts, ""
    note = f"{spikes.sum()} readings of up to {watts[spikes].max():.0f} W are far above mains"
    return np.where(spikes, np.nan, watts), note
