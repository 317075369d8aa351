"""Improved iterative scaling: Algorithm 1 of the paper, with the Gaussian penalty added.

Each iteration moves every weight w by the δ that solves

    Σ over T of  expected(T) · exp(δ T)  +  (w + δ) / C  =  observed,

where expected(T) is the weight's expected count in the sequences that fire T features in all.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from nilmtk_crf.paper.likelihood import Problem
from nilmtk_crf.paper.stopping import Stopping
from nilmtk_crf.support.compiling import vectorised_kernel
from nilmtk_crf.support.workers import Workers

MAX_ITERATIONS = 1000
BYTES_PER_WEIGHT = 400
NEWTON_STEPS = 50
NEWTON_PRECISION = 1e-7  # of δ T; the error after such a step is about its square


def train(problem: Problem, stopping: Stopping, workers: Workers) -> tuple[np.ndarray, list[float]]:
    return stopping.follow(_iterates(problem, workers), workers.verbose)


def _iterates(problem: Problem, workers: Workers) -> Iterator[tuple[np.ndarray, float]]:
    groups = _by_total(problem)
    rows = np.concatenate([group.rows for group in groups])
    totals = np.concatenate([np.full(len(group.rows), group.total) for group in groups])
    order = np.argsort(rows, kind="stable")
    firsts = np.searchsorted(rows[order], np.arange(problem.shape[0] + 1))
    observed, weights = problem.observed(np.float64), np.zeros(problem.shape)
    while True:
        results = workers.map(_Group.expect, [(group, weights) for group in groups])
        losses, expected = zip(*results, strict=True)
        yield weights, sum(losses) + float(np.square(weights).sum()) / (2 * problem.C)
        weights = _scale(
            weights, observed, problem.C, np.concatenate(expected), totals, order, firsts
        )


class _Group:
    """The sequences with one value of T, as a problem over the features that they hold."""

    def __init__(self, part: Problem, total: int) -> None:
        used = np.unique(part.features[part.features >= 0])
        own = np.where(part.features >= 0, np.searchsorted(used, part.features), -1)
        self.total = total
        self.rows = np.concatenate([used, part.n_features + np.arange(part.n_labels)])
        self.problem = replace(part, features=own.astype(np.int32), n_features=len(used), C=np.inf)
        self.observed = self.problem.observed(np.float64)

    def expect(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        """Minus the log-likelihood, and the expected counts of the weights in `rows`."""
        loss, surplus = self.problem.evaluate(weights[self.rows], Workers(1))
        return loss, np.maximum(surplus + self.observed, 0)


def _by_total(problem: Problem) -> list[_Group]:
    """Equation 16. Every feature has a weight for every label, so T does not depend on labels."""
    lengths = problem.lengths
    present = np.count_nonzero(problem.features >= 0, axis=1)
    totals = np.add.reduceat(present, np.cumsum(lengths) - lengths) + lengths - 1
    return [
        _Group(problem.part(np.repeat(totals == total, lengths), lengths[totals == total]), total)
        for total in np.unique(totals).tolist()
    ]


@vectorised_kernel
def _scale(
    weights: np.ndarray,
    observed: np.ndarray,
    C: float,
    expected: np.ndarray,
    totals: np.ndarray,
    order: np.ndarray,
    firsts: np.ndarray,
) -> np.ndarray:
    """The moved weights. Row r's terms are at `order[firsts[r] : firsts[r + 1]]`, by rising T."""
    moved = weights.copy()
    for row in range(len(weights)):
        terms = order[firsts[row] : firsts[row + 1]]
        largest = max(totals[terms[-1]], 1) if len(terms) else 1
        for label in range(weights.shape[1]):
            delta = 0.0
            for _ in range(NEWTON_STEPS):
                excess = (weights[row, label] + delta) / C - observed[row, label]
                slope = 1 / C
                for term in terms:
                    count = expected[term, label] * np.exp(delta * totals[term])
                    excess += count
                    slope += count * totals[term]
                # From below the root, Newton's step on an exponential can overshoot by far.
                step = min(-excess / slope, 1 / largest)
                delta += step
                if abs(step) * largest < NEWTON_PRECISION:
                    break
            moved[row, label] += delta
    return moved
