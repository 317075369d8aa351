"""L-BFGS in float32, preconditioned by how much evidence each weight has.

scipy's L-BFGS-B works in float64 and takes no preconditioner.
"""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nilmtk_crf.paper.likelihood import Problem, transitions_of
from nilmtk_crf.paper.stopping import Stopping
from nilmtk_crf.support.compiling import vectorised_kernel
from nilmtk_crf.support.workers import Workers

MAX_ITERATIONS = 30  # held-out accuracy is level from about 20 on
BYTES_PER_WEIGHT = 80
MEMORY = 3  # more pairs gain little beside the preconditioner
SUFFICIENT_DECREASE = 1e-4
BACKTRACK = 0.4
MAX_BACKTRACKS = 12
LARGEST_MOVE = 5.0  # of any weight in one step; keeps the lattice's exponentials in range


class Pair(NamedTuple):
    step: np.ndarray
    change: np.ndarray  # in the gradient
    curvature: float  # their dot product


def train(problem: Problem, stopping: Stopping, workers: Workers) -> tuple[np.ndarray, list[float]]:
    return stopping.follow(_iterates(problem, workers), workers.verbose)


def _iterates(problem: Problem, workers: Workers) -> Iterator[tuple[np.ndarray, float]]:
    observed = problem.observed(np.float32)
    weights = _start(observed)
    objective, gradient = problem.evaluate(weights, workers)
    pairs: deque[Pair] = deque()
    while True:
        yield weights, objective
        step = _direction(gradient, pairs, _scales(weights, gradient, observed, problem.C))
        if len(pairs) == MEMORY:
            pairs.popleft()  # now, so that its memory is free during the evaluation
        longest = max(step.max(), -step.min())
        if longest > LARGEST_MOVE:
            step *= LARGEST_MOVE / longest
        weights += step
        for _ in range(MAX_BACKTRACKS):
            new_objective, new_gradient = problem.evaluate(weights, workers)
            if new_objective < objective + SUFFICIENT_DECREASE * min(_dot(step, gradient), 0):
                break
            _add(weights, BACKTRACK - 1, step)
            step *= BACKTRACK
        else:
            return  # what is left to gain is lost in rounding
        change = np.subtract(new_gradient, gradient, out=gradient)
        # The objective is strictly convex, so only rounding can make this fail.
        if (curvature := _dot(step, change)) > 0:
            pairs.append(Pair(step, change, curvature))
        objective, gradient = new_objective, new_gradient


def _start(observed: np.ndarray) -> np.ndarray:
    """Transitions start from their counts, which saves iterations."""
    weights = np.zeros_like(observed)
    moves = transitions_of(observed) + 0.1
    logs = np.log(moves / moves.sum(axis=1, keepdims=True))
    transitions_of(weights)[:] = (logs - logs.mean()) / 2
    return weights


def _direction(gradient: np.ndarray, pairs: deque[Pair], scales: np.ndarray) -> np.ndarray:
    """The two-loop recursion, with `scales` as the first inverse Hessian. Overwrites them."""
    direction = -gradient
    shares = []
    for pair in reversed(pairs):
        shares.append(_dot(pair.step, direction) / pair.curvature)
        _add(direction, -shares[-1], pair.change)
    direction *= scales
    if pairs:
        latest = pairs[-1]
        scales *= latest.change
        direction *= latest.curvature / _dot(latest.change, scales)
    else:
        direction /= max(1, np.abs(direction).max())
    for pair, share in zip(pairs, reversed(shares), strict=True):
        _add(direction, share - _dot(pair.change, direction) / pair.curvature, pair.step)
    return direction


@vectorised_kernel
def _scales(
    weights: np.ndarray, gradient: np.ndarray, observed: np.ndarray, C: float
) -> np.ndarray:
    """One over the root of each weight's count, taken halfway from observed to expected.

    The count itself overstates the curvature, because most labels are all but certain.
    """
    penalty, two = np.float32(1 / C), np.float32(2)
    scales = np.empty(weights.size, np.float32)
    flat_weights, slopes, counts = weights.ravel(), gradient.ravel(), observed.ravel()
    for i in range(len(scales)):
        count = counts[i] + (slopes[i] - penalty * flat_weights[i]) / two
        scales[i] = np.float32(1) / np.sqrt(penalty + abs(count))
    return scales.reshape(weights.shape)


# BLAS would start threads of its own for these, and sum in float32.


@vectorised_kernel
def _dot(left: np.ndarray, right: np.ndarray) -> float:
    left, right = left.ravel(), right.ravel()
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@vectorised_kernel
def _add(total: np.ndarray, factor: float, other: np.ndarray) -> None:
    total, other, factor32 = total.ravel(), other.ravel(), np.float32(factor)
    for i in range(len(total)):
        total[i] += factor32 * other[i]
