"""Prediction along chains: each sub-model sees mains less what those before it predicted."""

import operator
from collections.abc import Container, Iterable, Mapping

import numpy as np

from nilmtk_crf.recording import Recording
from nilmtk_crf.support.workers import Workers
from nilmtk_mc.searches.judge import Chain
from nilmtk_mc.submodels.interface import Estimate, SubModel

# A sub-model depends on the set removed, not on its order: (sorted removed, target).
Node = tuple[tuple[int, ...], int]


def node_of(chain: Chain) -> Node:
    return tuple(sorted(chain[:-1])), chain[-1]


def prefixes(chain: Chain) -> list[Chain]:
    """The chain's beginnings, and the chain."""
    return [chain[: end + 1] for end in range(len(chain))]


def nodes_of(chains: Iterable[Chain], second_passes: Container[int] = ()) -> list[Node]:
    """The sub-models that the chains run. A target in `second_passes` needs only lone ones."""
    nodes: set[Node] = set()
    for chain in chains:
        for link in [chain] if chain[-1] in second_passes else prefixes(chain):
            nodes.add(node_of(link))
            if link[-1] in second_passes:
                nodes.update(((), appliance) for appliance in link)
    return sorted(nodes)


class ChainRunner:
    """Runs chains on one recording, and remembers each prefix's prediction."""

    def __init__(self, models: Mapping[Node, SubModel], mains: Recording, workers: Workers) -> None:
        self.predictions: dict[Chain, np.ndarray] = {}
        self._estimates: dict[int, Estimate] = {}  # of the lone models, by appliance
        self._models, self._workers = models, workers
        self._mains = workers.share(mains)

    def run(self, chains: list[Chain], unbiased: bool = False) -> list[np.ndarray]:
        """Each chain's estimate of its target's watts."""
        wanted = {prefix for chain in chains for prefix in self._earlier(chain)}
        missing = sorted(wanted.union(() if unbiased else chains) - self.predictions.keys())
        for length in sorted(set(map(len, missing))):
            level = [prefix for prefix in missing if len(prefix) == length]
            self.predictions.update(zip(level, self._run_ends(level, False), strict=True))
        return self._run_ends(chains, True) if unbiased else [self.predictions[c] for c in chains]

    def _earlier(self, chain: Chain) -> list[Chain]:
        """The chains whose predictions its last link takes off mains."""
        return [] if self._models[node_of(chain)].is_second_pass else prefixes(chain[:-1])

    def _run_ends(self, chains: list[Chain], unbiased: bool) -> list[np.ndarray]:
        self._consult(chains)
        jobs = []
        for chain in chains:
            link = self._models[node_of(chain)]
            if link.is_second_pass:
                before = [self._estimates[appliance].watts for appliance in chain[:-1]]
            else:
                before = [self.predictions[prefix] for prefix in self._earlier(chain)]
            lone = self._estimates[chain[-1]] if link.builds_on_lone else None
            jobs.append((link.predict_after, self._mains, before, unbiased, lone))
        return self._workers.map(operator.call, jobs, "Running chains")

    def _consult(self, chains: list[Chain]) -> None:
        """Each lone model reads mains once, however many links build on it."""
        lone: dict[int, SubModel] = {}
        for chain in chains:
            if (link := self._models[node_of(chain)]).builds_on_lone:
                asking, needed = link, chain if link.is_second_pass else chain[-1:]
                lone |= {
                    a: self._models.get(((), a), link) for a in needed if a not in self._estimates
                }
        if lone:
            job = asking.consult, list(lone.values()), self._mains, self._workers
            (estimates,) = self._workers.map(operator.call, [job])  # where a cluster has the data
            self._estimates.update(zip(lone, estimates, strict=True))
