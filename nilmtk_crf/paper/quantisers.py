"""Ways to find an appliance's states. Each gives the highest watts of every state but the last."""

from itertools import pairwise

import numpy as np

EPSILON = 0.00021  # equation 3
MOST_WATTS = 100_000  # so that a faulty reading cannot blow up a histogram of whole watts
MOST_STATES = 4  # as in Tables 2 and 3

# Table 2 of He et al. (2019), by AMPds2 meter.
AMPDS2_BOUNDS: dict[str, tuple[float, ...]] = {
    "B1E": (1, 6),
    "B2E": (9, 200),
    "BME": (10, 600),
    "CDE": (7, 1000),
    "DWE": (8, 300),
    "EQE": (20, 34),
    "FGE": (8, 400),
    "FRE": (50, 300),
    "HPE": (500, 2000),
    "OUE": (0,),
    "UTE": (0, 10, 41),
    "WOE": (0, 2300, 3200),
}

STANDBY_WATTS = 10  # all readings up to this share the first bin
BIN_GROWTH = 1.15
LEAST_ENERGY_SHARE = 0.01  # a peak too rare for equation 3 is kept if it draws this much
SHALLOW_VALLEY = 0.5  # of the lower of its two peaks
LEAST_SHARE_AT_PEAKS = 0.5  # of the readings above the first state, or the load is continuous


def peak_bounds(watts: np.ndarray) -> list[float]:
    """The paper's states: peaks of the histogram, with low and blurred ones merged.

    Bins widen with power, so that a high state is one peak and not a row of small ones.
    """
    bins = np.ceil(np.log(np.maximum(watts / STANDBY_WATTS, 1)) / np.log(BIN_GROWTH)).astype(int)
    shares, energy = np.bincount(bins) / len(watts), np.bincount(bins, watts) / len(watts)
    peaks = [
        peak
        for peak in _summits(shares)
        if shares[peak] > EPSILON or energy[peak] > LEAST_ENERGY_SHARE * energy.sum()
    ]
    peaks = _merge_blurred(peaks, shares)
    valleys = [_valley(shares, low, high) for low, high in pairwise(peaks)]
    if _is_continuous(shares, peaks, valleys):
        valleys = valleys[:1]
    while len(valleys) >= MOST_STATES:
        del valleys[_cheapest_merge(valleys, shares, energy)]
    return [float(round(STANDBY_WATTS * BIN_GROWTH**valley)) for valley in valleys]


def makonin_bounds(watts: np.ndarray) -> list[float]:
    """The sparse HMM's states: only 0 W is off, and the likeliest whole-watt peaks are on."""
    readings = np.minimum(np.rint(watts), MOST_WATTS).astype(int)
    shares = np.bincount(readings) / len(watts)
    shares[0] = 0
    peaks, epsilon = _summits(shares), 0.0
    while not epsilon or len(peaks) >= MOST_STATES:
        epsilon += EPSILON
        peaks = [peak for peak in peaks if shares[peak] > epsilon]
    # A state ends where the slope down from its peak does.
    feet = np.flatnonzero((np.diff(shares, prepend=0) < 0) & (np.diff(shares, append=0) >= 0))
    return [0.0, *np.unique(feet[np.searchsorted(feet, peaks[:-1])] - 1.0).tolist()]


def _summits(shares: np.ndarray) -> list[int]:
    """Equations 1 and 2: the bins that the histogram rises to, and does not rise from."""
    slopes = np.diff(shares, prepend=0, append=0)
    return np.flatnonzero((slopes[:-1] > 0) & (slopes[1:] <= 0)).tolist()


def _valley(shares: np.ndarray, low: int, high: int) -> int:
    """The emptiest bin from `low` up to but not `high`; the middle one, if several tie."""
    between = shares[low:high]
    emptiest = np.flatnonzero(between == between.min())
    return low + int(emptiest[(len(emptiest) - 1) // 2])


def _merge_blurred(peaks: list[int], shares: np.ndarray) -> list[int]:
    """Of two peaks without a clear valley between them, keep the higher."""
    kept = peaks[:1]
    for peak in peaks[1:]:
        lower, higher = sorted([kept[-1], peak], key=lambda bin_: shares[bin_])
        if shares[kept[-1] : peak].min() > SHALLOW_VALLEY * shares[lower]:
            kept[-1] = higher
        else:
            kept.append(peak)
    return kept


def _is_continuous(shares: np.ndarray, peaks: list[int], valleys: list[int]) -> bool:
    if not valleys:
        return False
    near_a_peak = np.isin(np.arange(len(shares)), np.add.outer(peaks[1:], [-1, 0, 1]))
    return bool(shares[near_a_peak].sum() < LEAST_SHARE_AT_PEAKS * shares[valleys[0] + 1 :].sum())


def _cheapest_merge(valleys: list[int], shares: np.ndarray, energy: np.ndarray) -> int:
    """The valley whose loss adds the least squared error in watts, so low states go first.

    The first valley stays: it is what tells on from off.
    """
    firsts = [valley + 1 for valley in valleys]
    sizes = np.add.reduceat(shares, firsts)
    levels = np.add.reduceat(energy, firsts) / sizes
    return 1 + int(np.argmin(np.diff(levels) ** 2 / (1 / sizes[:-1] + 1 / sizes[1:])))
