"""Readings that mains cannot have supplied."""

import numpy as np
from scipy.ndimage import maximum_filter1d

from nilmtk_crf.plugs.home import Home
from nilmtk_crf.plugs.switches import SHOWN, Switches, mean_of

LARGEST_LOAD = 25_000.0  # watts of one appliance, on top of what mains usually reaches
MARGIN = 2500.0  # watts of a motor's start, which a plug may catch and mains miss
LEAST_TIMES = 6  # that a plug must rise above mains before it is said not to be on it


def mend_impossible(home: Home, watts: np.ndarray) -> tuple[np.ndarray, str]:
    """Unlabel readings far above all of mains. This holds whatever the plug's clock says."""
    swing = home.mains.max() - min(home.mains.min(), 0)
    limit = min(1.5 * swing + 2 * MARGIN, 2 * home.usual_range[1] + LARGEST_LOAD)
    return _without(watts, watts > limit)


def mend_spikes(home: Home, watts: np.ndarray) -> tuple[np.ndarray, str]:
    """Unlabel readings far above both mains at the time and the appliance's other readings."""
    if not (watts > home.most_drawn + MARGIN).any():
        return watts, ""
    most_nearby = maximum_filter1d(np.nan_to_num(home.most_drawn, nan=np.inf), 2 * home.width + 1)
    unmet = watts > most_nearby + MARGIN
    met = watts[watts <= home.most_drawn + MARGIN]
    return _without(watts, unmet & (watts > 1.5 * met.max(initial=0)))


def mismatch(home: Home, watts: np.ndarray) -> str:
    """The evidence that a plug does not belong to this mains at all, if there is any."""
    excess = watts > 1.5 * np.maximum(home.most_drawn, 0) + 100
    if np.count_nonzero(excess[1:] > excess[:-1]) < LEAST_TIMES:
        return ""
    share = watts[excess].sum() / np.nansum(watts)
    if share < 0.3:
        return ""
    switches = Switches.of(home, watts)
    likeness = switches.likeness_on_time()
    likeness = likeness[np.isfinite(likeness)]
    if mean_of(likeness) >= SHOWN * 0.6:
        return ""
    return (
        f"{share:.0%} of its energy is in readings far above mains (a median of "
        f"{np.median(watts[excess]):.0f} W against {np.median(home.mains[excess]):.0f} W), "
        f"and mains shows {np.count_nonzero(likeness >= SHOWN)} of its {len(likeness)} switches"
    )


def _without(watts: np.ndarray, spikes: np.ndarray) -> tuple[np.ndarray, str]:
    if not spikes.any():
        return watts, ""
    note = f"left out {spikes.sum()} readings far above mains, of up to {watts[spikes].max():.0f} W"
    return np.where(spikes, np.nan, watts), note
