"""Exact inference on a linear chain. Arrays in, arrays out.

Sequences are laid end to end: `scores` is (samples, states) and `lengths` says where each ends.
A path scores the sum of its `scores[t, state]` and `transitions[previous, state]`. A score may
be minus infinity, as long as one state of each sample is not; transitions are finite.

The kernels release the GIL, so callers use all cores by running them in threads.
"""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True)
def forward_backward(
    scores: np.ndarray, transitions: np.ndarray, lengths: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """State probabilities (samples, states), expected transition counts, and the summed log Z."""
    n_states = scores.shape[1]
    moves = np.exp(transitions - transitions.max())
    marginals = np.empty_like(scores)
    counts = np.zeros((n_states, n_states))
    likelihoods = np.empty((lengths.max() if len(lengths) else 0, n_states))
    beta, ahead = np.empty(n_states), np.empty(n_states)
    log_z = (len(scores) - len(lengths)) * float(transitions.max())
    start = 0
    for length in lengths:
        alpha = marginals[start : start + length]
        for t in range(length):
            peak = scores[start + t].max()
            total = 0.0
            for j in range(n_states):
                arriving = 0.0 if t else 1.0
                for i in range(n_states if t else 0):
                    arriving += alpha[t - 1, i] * moves[i, j]
                likelihoods[t, j] = np.exp(scores[start + t, j] - peak)
                ahead[j] = arriving * likelihoods[t, j]
                total += ahead[j]
            for j in range(n_states):
                alpha[t, j] = ahead[j] / total
                likelihoods[t, j] /= total
            log_z += peak + np.log(total)
        beta[:] = 1
        for t in range(length - 1, 0, -1):
            for j in range(n_states):
                ahead[j] = beta[j] * likelihoods[t, j]
                alpha[t, j] *= beta[j]
            for i in range(n_states):
                beta[i] = 0
                for j in range(n_states):
                    beta[i] += moves[i, j] * ahead[j]
                    counts[i, j] += alpha[t - 1, i] * ahead[j]
        for j in range(n_states):
            alpha[0, j] *= beta[j]
        start += length
    return marginals, counts * moves, log_z


@njit(cache=True, nogil=True)
def viterbi(scores: np.ndarray, transitions: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The best-scoring state of each sample, (samples,)."""
    n_states = scores.shape[1]
    path = np.empty(len(scores), np.int32)
    came_from = np.empty((lengths.max() if len(lengths) else 0, n_states), np.int32)
    best, previous = np.empty(n_states), np.empty(n_states)
    start = 0
    for length in lengths:
        best[:] = scores[start]
        for t in range(1, length):
            previous[:] = best
            for j in range(n_states):
                source = 0
                for i in range(1, n_states):
                    if previous[i] + transitions[i, j] > previous[source] + transitions[source, j]:
                        source = i
                came_from[t, j] = source
                best[j] = previous[source] + transitions[source, j] + scores[start + t, j]
        path[start + length - 1] = best.argmax()
        for t in range(length - 1, 0, -1):
            path[start + t - 1] = came_from[t, path[start + t]]
        start += length
    return path
