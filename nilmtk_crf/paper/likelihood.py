"""The penalised likelihood that every trainer optimises.

Weights are one matrix, (features + labels, labels). The row of a feature holds its weight for
each label. The last rows are the transitions, one for each previous label.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import DTypeLike

from nilmtk_crf.lattice import forward_backward, kernel
from nilmtk_crf.workers import Workers, stop_if_abandoned

BLOCK_SAMPLES = 2048  # so that a block's lattice stays in the cache
CHUNK_SAMPLES = 65_536
# Each job costs a copy of the weights. Their number follows from the data, not from the cores,
# so that sums are always taken in the same order.
MAX_JOBS = 8


@dataclass(frozen=True)
class Problem:
    features: np.ndarray  # (samples, slots) row of each feature present; negative for none
    labels: np.ndarray  # (samples,)
    lengths: np.ndarray  # (sequences,)
    n_features: int
    n_labels: int
    C: float

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_features + self.n_labels, self.n_labels

    def part(self, samples: slice | np.ndarray, lengths: np.ndarray) -> "Problem":
        return replace(
            self, features=self.features[samples], labels=self.labels[samples], lengths=lengths
        )

    def observed_moves(self) -> np.ndarray:
        """How often each label follows each, (labels, labels)."""
        moves = np.delete(
            self.labels[:-1] * self.n_labels + self.labels[1:], np.cumsum(self.lengths[:-1]) - 1
        )
        return np.bincount(moves, minlength=self.n_labels**2).reshape(self.n_labels, -1)

    def observed(self, dtype: DTypeLike) -> np.ndarray:
        """How often each weight counts towards the true labels."""
        counts = np.zeros(self.shape, dtype)
        for rows in self.features.T:
            cells = rows[rows >= 0].astype(np.int64) * self.n_labels + self.labels[rows >= 0]
            cells, times = np.unique(cells, return_counts=True)
            counts.flat[cells] += times
        transitions_of(counts)[:] = self.observed_moves()
        return counts

    def evaluate(self, weights: np.ndarray, workers: Workers) -> tuple[float, np.ndarray]:
        """The objective, |w|² / 2C less the log-likelihood, and its gradient."""
        n_jobs = min(len(self._chunks), MAX_JOBS)
        results = workers.map(_misfit, [(self._chunks[i::n_jobs], weights) for i in range(n_jobs)])
        objective, gradient = results[0]
        for loss, part in results[1:]:
            objective += loss
            gradient += part
        return objective + _add_penalty(weights.ravel(), self.C, gradient.ravel()), gradient

    @cached_property
    def _chunks(self) -> list["_Chunk"]:
        size = -(-len(self.labels) // max(1, len(self.labels) // CHUNK_SAMPLES))
        return [_Chunk(self.part(*block)) for block in blocks(self.lengths, size)]


class _Chunk:
    """Some sequences. Steady mains repeats the same features, so each pattern is scored once."""

    def __init__(self, part: Problem) -> None:
        as_bytes = part.features.view(f"V{part.features[0].nbytes}").ravel()
        _, first, pattern_of = np.unique(as_bytes, return_index=True, return_inverse=True)
        self.patterns = part.features[first]
        self.moves = part.observed_moves()
        self.blocks = [
            (pattern_of[rows], part.labels[rows], lengths) for rows, lengths in blocks(part.lengths)
        ]


def blocks(lengths: np.ndarray, size: int = BLOCK_SAMPLES) -> Iterator[tuple[slice, np.ndarray]]:
    """Whole sequences in groups of about `size` samples: each group's rows and lengths."""
    starts = np.concatenate([[0], np.cumsum(lengths)])
    edges = np.unique(np.searchsorted(starts, [*range(0, starts[-1], size), starts[-1]]))
    for first, last in pairwise(edges.tolist()):
        yield slice(starts[first], starts[last]), lengths[first:last]


def transitions_of(weights: np.ndarray) -> np.ndarray:
    return weights[-weights.shape[1] :]


@kernel
def state_scores(weights: np.ndarray, features: np.ndarray) -> np.ndarray:
    """Each sample's score for each label, (samples, labels)."""
    scores = np.zeros((len(features), weights.shape[1]), weights.dtype)
    for t in range(len(features)):
        for slot in range(features.shape[1]):
            row = features[t, slot]
            if row >= 0:
                for label in range(weights.shape[1]):
                    scores[t, label] += weights[row, label]
    return scores


@kernel
def add_to_features(totals: np.ndarray, features: np.ndarray, amounts: np.ndarray) -> None:
    """Add each sample's `amounts`, (samples, labels), to the rows of its features."""
    for t in range(len(features)):
        for slot in range(features.shape[1]):
            row = features[t, slot]
            if row >= 0:
                for label in range(totals.shape[1]):
                    totals[row, label] += amounts[t, label]


def _misfit(chunks: list[_Chunk], weights: np.ndarray) -> tuple[float, np.ndarray]:
    """Minus the log-likelihood, and the expected less the observed count of every weight."""
    transitions = transitions_of(weights)
    loss, gradient = 0.0, np.zeros_like(weights)
    for chunk in chunks:
        stop_if_abandoned()
        pattern_scores = state_scores(weights, chunk.patterns)
        surplus, surplus_moves = np.zeros_like(pattern_scores), -chunk.moves.astype(np.float64)
        loss += float((surplus_moves * transitions).sum())
        for patterns, labels, lengths in chunk.blocks:
            scores = pattern_scores.take(patterns, axis=0)
            marginals, moves, log_z = forward_backward(scores, transitions, lengths)
            loss += log_z - _add_surplus(surplus, patterns, marginals, labels, scores)
            surplus_moves += moves
        add_to_features(gradient, chunk.patterns, surplus)
        transitions_of(gradient)[:] += surplus_moves
    return loss, gradient


@kernel
def _add_surplus(
    surplus: np.ndarray,
    patterns: np.ndarray,
    marginals: np.ndarray,
    labels: np.ndarray,
    scores: np.ndarray,
) -> float:
    """Add probability less truth to each sample's pattern. Returns the truth's summed score."""
    total = 0.0
    for t in range(len(labels)):
        marginals[t, labels[t]] -= 1  # sample by sample, the sums stay small enough for float32
        pattern = patterns[t]
        for label in range(surplus.shape[1]):
            surplus[pattern, label] += marginals[t, label]
        total += scores[t, labels[t]]
    return total


@kernel
def _add_penalty(weights: np.ndarray, C: float, gradient: np.ndarray) -> float:
    squares, strength = 0.0, 1 / C
    for i in range(len(weights)):
        squares += np.float64(weights[i]) ** 2
        gradient[i] += weights[i] * strength
    return squares * strength / 2
