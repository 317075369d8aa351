"""One kind of sub-model on one protocol, with its searches and its test scores."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from experiments.mc_paper.jackknife import scores_of
from experiments.mc_paper.links import Links
from experiments.mc_paper.protocols import Protocol
from nilmtk_crf.host import metrics
from nilmtk_crf.support.workers import Workers
from nilmtk_mc.chaining.chains import ChainRunner, nodes_of
from nilmtk_mc.chaining.scoring import Scorer
from nilmtk_mc.searches import SEARCHES
from nilmtk_mc.searches.judge import Chain


class Study:
    def __init__(
        self,
        protocol: Protocol,
        sub_model: str,
        params: dict[str, Any],
        seed: int,
        cache: Path | None,
    ) -> None:
        self.names, self.test = protocol.appliances, protocol.test
        self.size = len(self.names)
        self.lone: list[Chain] = [(target,) for target in range(self.size)]
        train, self.search = protocol.train_and_search()
        links: Any = Links(sub_model, params, self.names, train, seed, cache)  # acts as a Pool
        self.links = links
        self._on_watts = [metrics.on_threshold(name, protocol.on_watts) for name in self.names]
        self.judge = Scorer(links, *self.search, "mae", self._on_watts, Workers())
        self._runner = ChainRunner(links.models, self.test[0], Workers())

    def chains(self, search: str, max_length: int, metric: str = "mae") -> list[Chain]:
        self.judge.go_by(metric)
        return SEARCHES[search].choose(self.judge, self.size, max_length)

    def test_scores(self, chains: list[Chain], metric: str = "mae") -> np.ndarray:
        """The mean of `scores_of` over the chains. SAE and F1 need a target that is ever on."""
        self.links.train(nodes_of(chains))
        rows = []
        for (*_, target), predicted in zip(chains, self._runner.run(chains), strict=True):
            truth, on_watts = self.test[1][:, target], self._on_watts[target]
            least = {"mae": -np.inf, "sae": metrics.OTHER_ON_WATTS, "f1": on_watts}[metric]
            if np.nanmax(truth) >= least:
                rows.append(scores_of(truth, predicted, metric, on_watts))
        return np.mean(rows, axis=0)


def for_each(studies: list[Study], measure: Callable[[Study], Any]) -> list[Any]:
    """The seeds run side by side."""
    return Workers().map(measure, [(study,) for study in studies])
