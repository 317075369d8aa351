"""Running totals of energy: telling them from energy per interval, and what they counted."""

import numpy as np

MOST_WATTS = 100_000  # more than any home's supply
LEAST_CHANGES = 8
SMALL_DIP = 0.9  # of the total; a counter that is reset falls much further
LONGEST_DIP = 3600  # seconds
LARGEST_TICK = 1000  # watt-hours
ROWS_SEARCHED = 1000


def is_running_total(watt_hours: np.ndarray, seconds: float) -> bool | None:
    """None if readings that are `seconds` apart do not show it."""
    changes = np.diff(watt_hours)
    level, changed = np.median(np.abs(watt_hours)), changes[changes != 0]
    if level * 3600 / seconds > MOST_WATTS and np.median(np.abs(changes)) < level / 20:
        return True
    # Energy per interval falls about as often as it rises.
    rises, falls = (changed > 0).sum(), (changed < 0).sum()
    if len(changed) >= LEAST_CHANGES and rises >= 4 * falls:
        return True
    return False if falls > 1 and rises <= 2 * falls else None


def only_counts_up(values: np.ndarray) -> bool:
    changes = np.diff(values)
    rises, falls = (changes > 0).sum(), (changes < 0).sum()
    creeps = not falls and rises > 2 and np.ptp(values) < values[0] / 10
    return bool(creeps or rises >= 20 + 9 * falls)


def is_net(totals: np.ndarray) -> bool:
    """Whether a total runs backwards for a while, as one of drawn less returned energy does."""
    changes = np.diff(totals)
    falls = changes[changes != 0] < 0
    return (falls[1:] & falls[:-1]).sum() >= max(2, falls.sum() / 2)


def without_glitches(seconds: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Which readings to keep: not spikes, nor dips from which the total comes back."""
    keep, watts = np.ones(len(totals), bool), np.diff(totals) * 3600 / np.diff(seconds)
    net, done = is_net(totals), 0
    for fall in np.flatnonzero(watts < (-MOST_WATTS if net else 0)) + 1:
        if fall <= done:
            continue
        level, low = totals[fall - 1], totals[fall]
        if fall > 1 and keep[fall - 2] and 0 < totals[fall - 2] <= low:
            keep[fall - 1] = False  # a spike
            continue
        later = totals[fall + 1 : fall + ROWS_SEARCHED]
        regained = np.flatnonzero(later >= (SMALL_DIP * level if net else level))
        if not len(regained):
            continue
        # After a reset, a total climbs back step by step; after a dip, it leaps.
        back = int(fall + 1 + regained[0])
        is_brief = back == fall + 1 or seconds[back] - seconds[fall] <= LONGEST_DIP
        leaps = is_brief and totals[back] - totals[back - 1] > level / 2
        if low > SMALL_DIP * level or leaps or watts[back - 1] > MOST_WATTS:
            keep[fall:back], done = False, back
    return keep


def counted(totals: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """Watt-hours between readings that are `seconds` apart; NaN where a meter was changed."""
    energy = np.diff(totals)
    if not is_net(totals):
        restarted = np.where(totals[1:] < totals[:-1] / 2, totals[1:], np.nan)
        energy = np.where(energy < 0, restarted, energy)
    most = MOST_WATTS * seconds / 3600 + tick(totals)
    return np.where(np.abs(energy) <= most, energy, np.nan)


def tick(totals: np.ndarray) -> float:
    """The least step of a counter, in watt-hours."""
    changes = np.abs(np.diff(totals))
    return float(changes[changes > 0].min(initial=LARGEST_TICK))
