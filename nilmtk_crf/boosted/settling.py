"""Most samples are plainly off after a few trees. Only the doubtful ones need the rest."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from nilmtk_crf.boosted.forest import Forest, Table
from nilmtk_crf.support.compiling import kernel

CHECKS = (10, 30, 80)  # rounds of trees in each forest
SETTLED_LEAD = 3.5  # of a state's score over all others: over 30 to 1
LATER_GAIN = 2.0  # what the trees that are skipped would add to such a lead


def add_scores(forest: Forest, checks: Sequence[int], table: Table, scores: np.ndarray) -> None:
    """Add the trees' outputs to `scores`, (samples, states). `checks` are numbers of rounds."""
    rows = np.arange(len(scores))
    for start, stop in pairwise([0, *checks, None]):
        added = forest.rounds(slice(start, stop)).predict(table, rows if start else None)
        rows = _doubtful(scores, rows, added, LATER_GAIN if stop else 0.0)


def checks_for(n_forests: int, n_rounds: int) -> tuple[int, ...]:
    """When to look for settled samples, in the mean of so many forests with so many rounds."""
    return tuple(n_forests * check for check in CHECKS if check < n_rounds)


@kernel
def _doubtful(scores: np.ndarray, rows: np.ndarray, added: np.ndarray, gain: float) -> np.ndarray:
    """Add to these rows' scores, and return the rows that are still not settled."""
    left, count = np.empty_like(rows), 0
    for i, row in enumerate(rows):
        leader, best, second = 0, -np.inf, -np.inf
        for state in range(scores.shape[1]):
            scores[row, state] += added[i, state]
            score = scores[row, state]
            leader = state if score > best else leader
            best, second = max(best, score), max(second, min(best, score))
        if best - second > SETTLED_LEAD:
            scores[row, leader] += gain
        else:
            left[count] = row
            count += 1
    return left[:count]
