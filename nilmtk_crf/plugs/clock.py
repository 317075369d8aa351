"""A plug whose clock is off, for all of a recording or for parts of it.

Where mains does not show a plug's switches on time, it is searched for them at other times. The
lags found there become the states of a chain, whose best path gives each switch its lag.
"""

from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np

from nilmtk_crf.lattice import viterbi
from nilmtk_crf.plugs.home import Home
from nilmtk_crf.plugs.switches import CONVINCING, LEAST_STEP, Switches, mean_of
from nilmtk_crf.support.durations import in_hours

HOUR = 3600
LONGEST_LAG = 14 * HOUR  # any time zone, but not a day, at which habits repeat
NORMAL_LAG = 20  # seconds by which sound meters differ; twice that for a while
BLOCK = 16  # switches searched for together
ON_TIME = 0.65  # a block with this mean likeness is not searched for
LEAST_SHOWN = 6  # switches that must fit a lag
LEAST_LIKENESS = 0.35  # of a stretch's switches at its lag; chance gives up to 0.25
LEAST_GAIN = 1.35  # of that likeness over the one on time; half a sample gains nothing either way
# Log odds against the clock changing between two switches
DRIFT_COST, SUMMER_TIME_COST, RESET_COST = 6.0, 14.0, 40.0


@dataclass(frozen=True)
class Stretch:
    """Rows that share a lag, from the first to the last switch that shows it."""

    first: int
    last: int
    lag: int  # samples by which the plug is late


def mend_clock(home: Home, watts: np.ndarray) -> tuple[np.ndarray, str]:
    """The readings at their true times."""
    stretches = find_stretches(Switches.of(home, watts))
    if not any(stretch.lag for stretch in stretches):
        return watts, ""

    def read(rows: slice, lag: int) -> np.ndarray:
        return home.at(watts, home.slots[rows] + lag)

    moved, start = np.empty_like(watts), 0
    for one, other in pairwise(stretches):
        # The clock changed somewhere between the two, so a label there must suit both lags.
        ends = home.slots[one.last] - one.lag, home.slots[other.first] - other.lag
        unsure = slice(*np.searchsorted(home.slots, sorted(ends)))
        moved[start : unsure.start] = read(slice(start, unsure.start), one.lag)
        before, after = read(unsure, one.lag), read(unsure, other.lag)
        moved[unsure] = np.where(np.abs(before - after) < LEAST_STEP, before, np.nan)
        start = max(start, unsure.stop)
    moved[start:] = read(slice(start, None), stretches[-1].lag)
    return moved, _describe(home, stretches)


def find_stretches(switches: Switches) -> list[Stretch]:
    """The stretches of a recording in order, or none if there is no doubt about the clock."""
    home = switches.home
    lags = _suspected_lags(switches)
    likeness = switches.likeness(lags)
    scores = _scores(switches, likeness, lags)
    gains = np.cumsum(np.pad(scores - scores[:, :1], [(1, 0), (0, 0)]), axis=0)
    if (gains - np.minimum.accumulate(gains)).max() < CONVINCING:
        return []
    path = viterbi(scores, -_change_costs(home, lags), np.array([len(switches)]))
    found = []
    for part in np.split(np.arange(len(path)), np.flatnonzero(np.diff(path)) + 1):
        state = path[part[0]]
        lag, whole = int(lags[state]), len(part) == len(path)
        if abs(lag) * home.period <= NORMAL_LAG * (1 if whole else 2):
            lag = 0
        elif not _is_proven(likeness[part][:, [0, state]], scores[part][:, [0, state]], whole):
            if abs(lag) > home.width:
                continue  # not on time either, so its neighbours decide
            lag = 0
        sure = part[likeness[part, state] >= mean_of(likeness[part, state]) - 1e-6]
        found.append((lag, sure if len(sure) else part))
    stretches = []
    for lag, group in groupby(found, key=lambda pair: pair[0]):
        rows = switches.rows[np.concatenate([sure for _, sure in group])]
        stretches.append(Stretch(rows[0], rows[-1], lag))
    return stretches


def _is_proven(likeness: np.ndarray, scores: np.ndarray, whole: bool) -> bool:
    """Whether some switches show a lag. The arrays hold them on time and at it: (switches, 2)."""
    on_time, there = scores.sum(axis=0)
    # Among other loads, as in hourly means, a small one only fits better, and never well.
    stands_out = whole and there - on_time >= 6 * CONVINCING
    return bool(
        (stands_out or there - max(on_time, 0) >= CONVINCING)
        and np.count_nonzero(scores[:, 1] > 0) >= LEAST_SHOWN
        and mean_of(likeness[:, 1]) >= max(LEAST_LIKENESS, LEAST_GAIN * mean_of(likeness[:, 0]))
    )


def _suspected_lags(switches: Switches) -> np.ndarray:
    """Lag 0, then the lags worth trying for the switches that mains does not show on time."""
    home = switches.home
    edges = np.linspace(0, len(switches), max(len(switches) // BLOCK, 1) + 1).astype(int)
    sums = np.r_[0, np.cumsum(np.nan_to_num(switches.likeness_on_time()))]
    suspects = np.flatnonzero(np.diff(sums[edges]) < ON_TIME * np.diff(edges))
    if not len(suspects):
        return np.array([0])
    stride = max(home.width // 2, 1)
    reach = home.samples(LONGEST_LAG) // stride
    grid = np.arange(reach, -reach - 1, -1) * stride
    # Only some blocks are searched for, so that it costs no more than a few passes over the rows.
    affordable = max(min(2 * len(home.mains), 10**6), 150_000) // (BLOCK * len(grid))
    chosen = np.unique(np.linspace(0, len(suspects) - 1, np.clip(affordable, 4, 40)).astype(int))
    blocks = [np.arange(edges[block], edges[block + 1]) for block in suspects[chosen]]
    totals = [_total_scores(switches[block], grid) for block in blocks]
    lags = {0}
    for block, total in [*zip(blocks, totals, strict=True), (np.concatenate(blocks), sum(totals))]:
        near = grid[np.argmax(total)] + np.arange(1 - stride, stride)
        finer = _total_scores(switches[block], near)
        if finer.max() >= CONVINCING:
            lags.add(int(near[finer.argmax()]))
    lags.add(int(grid[np.argmax(sum(totals))]))
    drifted = [lag for lag in lags if abs(lag) <= 15 * home.width]
    lags.update(range(min(drifted), max(drifted), stride))
    lags.update((-home.samples(HOUR), home.samples(HOUR)))
    return np.array(sorted(lags, key=abs))


def _change_costs(home: Home, lags: np.ndarray) -> np.ndarray:
    change = np.abs(lags[:, None] - lags)
    by_an_hour = np.abs(change - HOUR / home.period) <= home.width
    drifts = (change <= home.width) & (home.period < HOUR)
    costs = np.select(
        [change == 0, drifts, by_an_hour], [0, DRIFT_COST, SUMMER_TIME_COST], RESET_COST
    )
    return costs.astype(np.float32)


def _total_scores(switches: Switches, lags: np.ndarray) -> np.ndarray:
    return _scores(switches, switches.likeness(lags), lags).sum(axis=0)


def _scores(switches: Switches, likeness: np.ndarray, lags: np.ndarray) -> np.ndarray:
    # A load that repeats exactly fits at many lags, of which the shortest is meant.
    width = switches.home.width
    handicap = 0.03 * np.log1p(np.abs(lags) / width)
    # Whole minutes are preferred, so that the seconds by which the meters always differ stay.
    handicap += 0.25 * (lags % width != 0)
    return (switches.evidence(likeness) - handicap).astype(np.float32)


def _describe(home: Home, stretches: list[Stretch]) -> str:
    off = [stretch.lag * home.period for stretch in stretches if stretch.lag]
    ends = sorted({min(off), max(off)})
    lags = " to ".join(f"{in_hours(abs(n))} {'late' if n > 0 else 'early'}" for n in ends)
    where = "" if len(off) == len(stretches) else " for part of the recording"
    return f"moved its readings, since its clock is {lags}{where}"
