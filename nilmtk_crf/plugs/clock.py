"""A plug whose clock is off, for all of a recording or for parts of it.

Where mains does not show a plug's switches on time, it is searched for them at other times. The
lags found there become the states of a chain, whose best path gives each switch its lag.
"""

from dataclasses import dataclass
from itertools import groupby

import numpy as np

from nilmtk_crf.lattice import viterbi
from nilmtk_crf.plugs.home import Home
from nilmtk_crf.plugs.switches import SHOWN, Switches, mean_of

LONGEST_LAG = 14 * 3600  # seconds: any time zone, but not a day, at which habits repeat
NORMAL_LAG = 20  # seconds by which sound meters differ
BLOCK = 16  # switches searched for together
ON_TIME = 0.65  # a block with this mean likeness is not searched for
CONVINCING = 15.0  # log odds; the best of thousands of wrong lags may reach 10
LEAST_GAIN = 0.2  # in mean likeness; a lag of half a sample gains nothing either way
CHANGE_COST = 20.0  # log odds against the clock being reset between two switches


@dataclass(frozen=True)
class Stretch:
    rows: slice
    lag: int  # samples by which the plug is late


def mend_clock(home: Home, watts: np.ndarray) -> tuple[np.ndarray, str]:
    """The readings at their true times. Those near a change of the clock are unlabelled."""
    stretches = find_stretches(Switches.of(home, watts))
    if not any(stretch.lag for stretch in stretches):
        return watts, ""
    moved = np.full_like(watts, np.nan)
    for stretch in stretches:
        slots = home.slots[stretch.rows] - stretch.lag
        rows = np.minimum(np.searchsorted(home.slots, slots), len(watts) - 1)
        recorded = home.slots[rows] == slots
        moved[rows[recorded]] = watts[stretch.rows][recorded]
    return moved, _describe(home, stretches)


def find_stretches(switches: Switches) -> list[Stretch]:
    """The stretches of rows that share a lag, in order. None if no lag is suspected."""
    lags = _suspected_lags(switches)
    if len(lags) == 1:
        return []
    likeness = switches.likeness(lags)
    scores = _scores(switches, likeness, lags)
    transitions = CHANGE_COST * (np.eye(len(lags)) - 1)
    path = viterbi(scores, transitions, np.array([len(switches)]))
    found = []
    for part in np.split(np.arange(len(path)), np.flatnonzero(np.diff(path)) + 1):
        state = path[part[0]]
        there, on_time = mean_of(likeness[part, state]), mean_of(likeness[part, 0])
        is_off = (
            abs(lags[state]) * switches.home.period > NORMAL_LAG
            and (scores[part, state] - scores[part, 0]).sum() >= CONVINCING
            and there >= max(SHOWN, on_time + LEAST_GAIN)
        )
        shown = part[likeness[part, state] >= SHOWN]
        found.append((int(lags[state]) if is_off else 0, shown if len(shown) else part))
    stretches = []
    for lag, group in groupby(found, key=lambda pair: pair[0]):
        shown = np.concatenate([part for _, part in group])
        first = switches.rows[shown[0]] if stretches else 0
        stretches.append(Stretch(slice(first, switches.rows[shown[-1]] + 1), lag))
    last = stretches.pop()
    return [*stretches, Stretch(slice(last.rows.start, len(switches.home.mains)), last.lag)]


def _suspected_lags(switches: Switches) -> np.ndarray:
    """Lag 0, then the best lags of the blocks of switches that mains does not show on time."""
    home = switches.home
    n_blocks = max(len(switches) // BLOCK, 1)
    edges = np.linspace(0, len(switches), n_blocks + 1).astype(int)
    on_time = switches.likeness_at(0)
    means = np.diff(np.r_[0, np.cumsum(np.nan_to_num(on_time))][edges]) / np.diff(edges).clip(1)
    suspects = np.flatnonzero(means < ON_TIME)
    if not len(switches) or not len(suspects):
        return np.array([0])
    stride = max(home.width // 2, 1)
    reach = home.samples(LONGEST_LAG) // stride
    grid = np.arange(reach, -reach - 1, -1) * stride
    # A search costs about as much as a few passes over the rows.
    affordable = int(np.clip(3 * len(home.mains) // (BLOCK * len(grid)), 6, 30))
    chosen = suspects[np.unique(np.linspace(0, len(suspects) - 1, affordable).astype(int))]
    blocks = [np.arange(edges[block], edges[block + 1]) for block in chosen]
    totals = [_total_scores(switches[block], grid) for block in blocks]
    lags = set()
    for block, total in [*zip(blocks, totals, strict=True), (np.concatenate(blocks), sum(totals))]:
        near = grid[np.argmax(total)] + np.arange(1 - stride, stride)
        finer = _total_scores(switches[block], near)
        if finer.max() >= CONVINCING:
            lags.add(int(near[finer.argmax()]))
    return np.array([0, *sorted(lags - {0})])


def _total_scores(switches: Switches, lags: np.ndarray) -> np.ndarray:
    return _scores(switches, switches.likeness(lags), lags).sum(axis=0)


def _scores(switches: Switches, likeness: np.ndarray, lags: np.ndarray) -> np.ndarray:
    # A load that repeats exactly fits at many lags, of which the shortest is meant.
    return switches.evidence(likeness) - 0.03 * np.log1p(np.abs(lags) / switches.home.width)


def _describe(home: Home, stretches: list[Stretch]) -> str:
    off = [stretch for stretch in stretches if stretch.lag]
    ends = sorted({min(s.lag for s in off), max(s.lag for s in off)})
    lags = " to ".join(f"{home.duration(abs(n))} {'late' if n > 0 else 'early'}" for n in ends)
    share = sum(s.rows.stop - s.rows.start for s in off) / len(home.mains)
    return f"its clock is {lags} in {share:.0%} of the rows, so those readings were moved"
