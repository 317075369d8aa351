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

from nilmtk_crf.lattice import count_moves, forward_backward
from nilmtk_crf.support.blas import one_blas_thread
from nilmtk_crf.support.compiling import vectorised_kernel
from nilmtk_crf.support.workers import Workers, stop_if_abandoned

BLOCK_SAMPLES = 2048  # so that a block's lattice stays in the cache
# Chunks follow from the data, not from the cores, so sums are always taken in the same order.
CHUNK_SAMPLES = 32_768
CHUNKS_AT_ONCE = 32  # bounds the memory of results that wait to be summed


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

    def part(self, samples: slice | np.ndarray, lengths: np.ndarray) -> Problem:
        return replace(
            self, features=self.features[samples], labels=self.labels[samples], lengths=lengths
        )

    def observed_moves(self) -> np.ndarray:
        """How often each label follows each, (labels, labels)."""
        return count_moves(self.labels, self.lengths, (self.n_labels, self.n_labels))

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
        gradient = np.empty_like(weights)
        objective = _penalty(weights.ravel(), self.C, gradient.ravel())
        for first in range(0, len(self._chunks), CHUNKS_AT_ONCE):
            chunks = self._chunks[first : first + CHUNKS_AT_ONCE]
            results = workers.map(_Chunk.misfit, [(chunk, weights) for chunk in chunks])
            for chunk, (loss, surplus, surplus_moves) in zip(chunks, results, strict=True):
                objective += loss
                _add_to_features(gradient, chunk.patterns, surplus)
                transitions_of(gradient)[:] += surplus_moves
        return objective, gradient

    @cached_property
    def _chunks(self) -> list[_Chunk]:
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

    @one_blas_thread()
    def misfit(self, weights: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """Minus the log-likelihood; expected less observed counts of patterns and transitions."""
        stop_if_abandoned()
        transitions, pattern_scores = transitions_of(weights), state_scores(weights, self.patterns)
        surplus, surplus_moves = np.zeros_like(pattern_scores), -self.moves.astype(np.float64)
        loss = float((surplus_moves * transitions).sum())
        for patterns, labels, lengths in self.blocks:
            scores = pattern_scores.take(patterns, axis=0)
            marginals, moves, log_z = forward_backward(scores, transitions, lengths)
            loss += log_z - _add_surplus(surplus, patterns, marginals, labels, scores)
            surplus_moves += moves
        return loss, surplus, surplus_moves


def blocks(lengths: np.ndarray, size: int = BLOCK_SAMPLES) -> Iterator[tuple[slice, np.ndarray]]:
    """Whole sequences in groups of about `size` samples: each group's rows and lengths."""
    starts = np.concatenate([[0], np.cumsum(lengths)])
    edges = np.unique(np.searchsorted(starts, [*range(0, starts[-1], size), starts[-1]]))
    for first, last in pairwise(edges.tolist()):
        yield slice(starts[first], starts[last]), lengths[first:last]


def transitions_of(weights: np.ndarray) -> np.ndarray:
    return weights[-weights.shape[1] :]


@vectorised_kernel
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


@vectorised_kernel
def _add_to_features(totals: np.ndarray, features: np.ndarray, amounts: np.ndarray) -> None:
    """Add each pattern's `amounts`, (patterns, labels), to the rows of its features."""
    for t in range(len(features)):
        for slot in range(features.shape[1]):
            row = features[t, slot]
            if row >= 0:
                for label in range(totals.shape[1]):
                    totals[row, label] += amounts[t, label]


@vectorised_kernel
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


@vectorised_kernel
def _penalty(weights: np.ndarray, C: float, gradient: np.ndarray) -> float:
    """|w|² / 2C. Writes its gradient."""
    squares, strength = 0.0, 1 / C
    for i in range(len(weights)):
        squares += np.float64(weights[i]) ** 2
        gradient[i] = weights[i] * strength
    return squares * strength / 2
