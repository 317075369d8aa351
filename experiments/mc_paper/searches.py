"""Figure 2 and Tables 2 and 3: every search on one pool of sub-models, trained from scratch."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from experiments.mc_paper.protocols import Protocol
from nilmtk_crf.host import metrics
from nilmtk_crf.support.workers import Workers
from nilmtk_mc.chaining.cache import Cache
from nilmtk_mc.chaining.chains import nodes_of
from nilmtk_mc.chaining.pool import Pool
from nilmtk_mc.chaining.scoring import Scorer
from nilmtk_mc.networks.disaggregators import Network
from nilmtk_mc.searches import SEARCHES, exhaustive
from nilmtk_mc.searches.judge import Chain
from nilmtk_mc.submodels.selection import BUILT_IN, Selection

NETWORKS = {name: cls for name, (_, cls) in BUILT_IN.items() if issubclass(cls, Network)}


class Study:
    """One kind of sub-model on one protocol. `params` apply to networks only."""

    def __init__(
        self, protocol: Protocol, sub_model: str, params: dict[str, Any], cache: Path | None
    ) -> None:
        own = params | {"warm_start": False} if sub_model in NETWORKS else {}
        menu = Selection({"sub_model": sub_model, "sub_model_params": own})
        names, workers = protocol.appliances, Workers(verbose=True)
        train, search = protocol.train_and_search()
        recipes = [menu.recipe(name) for name in names]
        pool = Pool(recipes, names, *train, 0, workers, Cache(cache) if cache else None)
        on_watts = [metrics.on_threshold(name, protocol.on_watts) for name in names]
        self.size = len(names)
        self._search = Scorer(pool, *search, "mae", on_watts, workers)
        self._test = Scorer(pool, *protocol.test, "mae", on_watts, workers)

    def chains(self, search: str, max_length: int, metric: str = "mae") -> list[Chain]:
        self._search.go_by(metric)
        return SEARCHES[search].choose(self._search, self.size, max_length)

    def test_score(self, chains: list[Chain], metric: str = "mae") -> float:
        """The mean over the chains whose target has that metric."""
        self._test.go_by(metric)
        self._test.losses(chains)
        defined = [chain for chain in chains if self._test.metrics[chain[-1]] == metric]
        return float(np.mean([self._test.score(chain) for chain in defined]))

    def scores(self, max_length: int, metric: str) -> dict[str, float]:
        row = {}
        for name in ("single_exhaustive", "single_greedy", "exhaustive", "gba"):
            chains = self.chains(name, max_length, metric)
            row[SEARCHES[name].title] = self.test_score(chains, metric)
        row["Ave-MC"] = self.test_score(exhaustive.all_chains(self.size, max_length), metric)
        return row


def table2(study: Study) -> pd.DataFrame:
    counts = {}
    for k in range(1, study.size + 1):
        gba = exhaustive.all_chains(study.size, min(k, 2)) + study.chains("gba", k)
        every = exhaustive.all_chains(study.size, k)
        counts[k] = {"Opt-MC": len(nodes_of(every)), "GBA-MC": len(nodes_of(gba))}
    return pd.DataFrame(counts).rename_axis(columns="max length")


def table3(study: Study) -> pd.DataFrame:
    return pd.DataFrame({m.upper(): study.scores(study.size, m) for m in ("mae", "sae", "f1")}).T


def figure2(study: Study, title: str, path: Path) -> pd.DataFrame:
    scores = {k: study.scores(k, "mae") for k in range(1, study.size + 1)}
    table = pd.DataFrame(scores).T.drop(columns="Gre-SC").rename_axis("max length")
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.subplots()
    table.plot(ax=axes, style=["--", "o-", "s-", "^-"], xticks=table.index, title=title)
    axes.set_ylabel("test MAE (W)")
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=150)
    return table
