"""The power levels of a meter, found by k-means as NILMTK and hmmlearn find them.

They draw from numpy's global generator, at which threads must take turns. These functions draw
the same numbers from a generator of their own.
"""

from functools import cache

import numpy as np
from sklearn.cluster import KMeans
from threadpoolctl import ThreadpoolController

from nilmtk_crf.support.blas import one_blas_thread
from nilmtk_crf.support.quiet import quiet

ON_WATTS, FEWEST_READINGS, MOST_READINGS = 10, 20, 2000  # NILMTK's


def k_means(watts: np.ndarray, k: int, starts: int, rng: np.random.RandomState) -> np.ndarray:
    with quiet(), one_blas_thread(), _openmp().limit(limits=1):
        fit = KMeans(k, n_init=starts, random_state=rng).fit(watts[:, None])
    return fit.cluster_centers_.ravel()


def states_of(watts: np.ndarray, rng: np.random.RandomState) -> np.ndarray:
    """Off, and up to two levels, in whole watts: NILMTK's `cluster`."""
    on = watts[watts > ON_WATTS]
    if len(on) < FEWEST_READINGS:
        on = np.zeros(MOST_READINGS)
    elif len(on) > MOST_READINGS:
        on = on[rng.randint(0, len(on), MOST_READINGS)]
    k_means(on, 1, 1, rng)  # NILMTK never keeps this one, but it moves the generator on
    return np.unique(np.round(np.append(k_means(on, 2, 1, rng), 0)).astype(np.int32))


@cache
def _openmp() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="openmp")
