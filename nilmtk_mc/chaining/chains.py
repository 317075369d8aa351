"""Prediction along chains: each sub-model sees mains less what those before it predicted."""

import operator
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from nilmtk_crf.recording import Recording
from nilmtk_crf.support.workers import Workers
from nilmtk_mc.searches.judge import Chain
from nilmtk_mc.submodels.interface import SubModel

# A sub-model depends on the set removed, not on its order: (sorted removed, target).
Node = tuple[tuple[int, ...], int]


def node_of(chain: Chain) -> Node:
    return tuple(sorted(chain[:-1])), chain[-1]


def prefixes(chains: Iterable[Chain]) -> list[Chain]:
    """The chains and all their beginnings, each once."""
    return sorted({chain[: end + 1] for chain in chains for end in range(len(chain))})


def nodes_of(chains: Iterable[Chain]) -> list[Node]:
    return sorted({node_of(prefix) for prefix in prefixes(chains)})


class ChainRunner:
    """Runs chains on one recording, and remembers each prefix's prediction."""

    def __init__(self, models: Mapping[Node, SubModel], mains: Recording, workers: Workers) -> None:
        self.predictions: dict[Chain, np.ndarray] = {}
        self._opinions: dict[int, Any] = {}  # by target
        self._models = models
        self._mains = workers.share(mains)
        self._workers = workers

    def run(self, chains: list[Chain], unbiased: bool = False) -> list[np.ndarray]:
        """Each chain's estimate of its target's watts."""
        wanted = prefixes(chain[:-1] for chain in chains) if unbiased else prefixes(chains)
        missing = [prefix for prefix in wanted if prefix not in self.predictions]
        for length in sorted(set(map(len, missing))):
            level = [prefix for prefix in missing if len(prefix) == length]
            self.predictions.update(zip(level, self._run_ends(level, False), strict=True))
        return self._run_ends(chains, True) if unbiased else [self.predictions[c] for c in chains]

    def _run_ends(self, chains: list[Chain], unbiased: bool) -> list[np.ndarray]:
        self._ask_parents(chains)
        jobs = []
        for chain in chains:
            before = [self.predictions[prefix] for prefix in prefixes([chain[:-1]])]
            opinion = self._opinions.get(chain[-1]) if before else None
            link = self._models[node_of(chain)]
            jobs.append((link.predict_after, self._mains, before, unbiased, opinion))
        return self._workers.map(operator.call, jobs, "Running chains")

    def _ask_parents(self, chains: list[Chain]) -> None:
        """Each target's lone model reads mains once, however many links build on it."""
        links = {chain[-1]: self._models[node_of(chain)] for chain in chains if len(chain) > 1}
        new = [t for t in links if links[t].recipe.needs_parent and t not in self._opinions]
        jobs = [(links[target].parents_opinion, self._mains) for target in new]
        self._opinions.update(zip(new, self._workers.map(operator.call, jobs), strict=True))
