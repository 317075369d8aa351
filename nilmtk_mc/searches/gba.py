"""The graph-based algorithm: measure pairs, then take the lightest path to each appliance."""

import heapq

import numpy as np

from nilmtk_mc.searches.exhaustive import all_chains, by_target
from nilmtk_mc.searches.judge import Chain, Judge, best_of

# Paths kept for each length and end. Up to 12 appliances that is all of them: C(11, 5) = 462.
PATHS_KEPT = 500


def choose(judge: Judge, n_appliances: int, max_length: int) -> list[Chain]:
    """The paper's GBA, which never scores the chains that it picks."""
    weights = np.zeros((n_appliances, n_appliances))
    measured = all_chains(n_appliances, min(max_length, 2))
    loss = dict(zip(measured, judge.losses(measured), strict=True))
    for chain in measured[n_appliances:]:
        weights[chain] = loss[chain] - loss[chain[1:]]
    return lightest_paths(weights, max_length)


def choose_checked(judge: Judge, n_appliances: int, max_length: int) -> list[Chain]:
    """The best of GBA's chain and the pairs, of those that pass against the lone model."""
    paths = choose(judge, n_appliances, max_length)
    judge.losses(paths)
    chosen = []
    for path, (alone, *pairs) in zip(
        paths, by_target(n_appliances, min(max_length, 2)), strict=True
    ):
        passed = [chain for chain in (*pairs, path) if len(chain) > 1 and judge.passes(chain)]
        chosen.append(best_of(judge, passed or [alone]))
    return chosen


def lightest_paths(weights: np.ndarray, max_length: int) -> list[Chain]:
    """For each vertex, the lightest simple path of at most `max_length` vertices that ends there.

    Negative cycles are normal here, which rules out Dijkstra and Bellman-Ford. Paths grow a
    vertex at a time, and of those with the same vertices and end only the lightest goes on.
    """
    edges, vertices = weights.tolist(), range(len(weights))
    best: list[tuple[float, Chain]] = [(0.0, (vertex,)) for vertex in vertices]
    paths = [(weight, path, 1 << path[0]) for weight, path in best]
    for _ in range(max_length - 1):
        longer = []
        for end in vertices:
            lightest: dict[int, tuple[float, Chain]] = {}  # by the set visited, as bits
            for weight, path, visited in paths:
                total = weight + edges[path[-1]][end]
                if not visited >> end & 1 and total < lightest.get(visited, (np.inf,))[0]:
                    lightest[visited] = total, path
            kept = heapq.nsmallest(PATHS_KEPT, lightest.items(), key=lambda item: item[1])
            grown = [(total, (*path, end), visited | 1 << end) for visited, (total, path) in kept]
            if grown and grown[0][0] < best[end][0]:
                best[end] = grown[0][:2]
            longer += grown
        paths = longer
    return [path for _, path in best]


def size(n_appliances: int, max_length: int) -> tuple[int, int]:
    measured = n_appliances ** min(max_length, 2)
    return measured + n_appliances * max(max_length - 2, 0), measured + n_appliances
