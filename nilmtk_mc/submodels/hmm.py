"""One meter's Gaussian hidden Markov model, trained as hmmlearn trains it for NILMTK's FHMM."""

import numpy as np

from nilmtk_crf import lattice
from nilmtk_crf.support.blas import one_blas_thread
from nilmtk_crf.support.workers import stop_if_abandoned
from nilmtk_mc.submodels.levels import k_means

# hmmlearn's defaults
K_MEANS_STARTS, ITERATIONS, LEAST_GAIN = 10, 10, 0.01
FIRST_VARIANCE, PRIOR_SQUARES = 0.001, 0.01  # both are added to the data's

TINY = 1e-250  # in place of a chance of 0, which the forward pass could divide by

Hmm = dict[str, np.ndarray]  # start, moves and means


def fit_hmm(watts: np.ndarray, n_states: int, rng: np.random.RandomState) -> Hmm:
    """Baum-Welch on one sequence. The states are in the order of their watts.

    Raises ValueError if there are fewer rows than states, or if a state dies out.
    """
    start = rng.dirichlet(np.full(n_states, 1 / n_states))
    moves = rng.dirichlet(np.full(n_states, 1 / n_states), n_states)
    means = k_means(watts, n_states, K_MEANS_STARTS, rng).astype(np.float64)
    watts, lengths, last = watts.astype(np.float64), np.array([len(watts)]), -np.inf
    powers = np.stack([np.ones(len(watts)), watts, watts**2])
    with np.errstate(all="ignore"), one_blas_thread():
        variances = np.full(
            n_states, watts.var() * len(watts) / max(len(watts) - 1, 1) + FIRST_VARIANCE
        )
        for _ in range(ITERATIONS):
            stop_if_abandoned()
            scores = log_densities(watts, means, variances)
            scores[0] += _log(start)
            chances, counts, likelihood = lattice.forward_backward(scores, _log(moves), lengths)
            start, moves = chances[0], counts / counts.sum(axis=1, keepdims=True)
            rows, sums, squares = powers @ chances
            means = sums / rows
            variances = (PRIOR_SQUARES + squares - sums * means) / rows
            if not (np.isfinite(moves).all() and (variances > 0).all()):
                raise ValueError("A state has died out.")
            if likelihood - last < LEAST_GAIN:
                break
            last = likelihood
    order = np.argsort(means)
    return {"start": start[order], "moves": moves[order][:, order], "means": means[order, None]}


def log_densities(watts: np.ndarray, means: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """(samples, states)"""
    scores = np.empty((len(watts), len(means)))
    for state, (mean, variance) in enumerate(zip(means, variances, strict=True)):
        scores[:, state] = ((watts - mean) ** 2 / variance + np.log(2 * np.pi * variance)) / -2
    return scores


def _log(chances: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(chances, TINY, dtype=np.float64))
