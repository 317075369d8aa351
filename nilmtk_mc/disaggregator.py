"""MC-NILM as a NILMTK Disaggregator."""

import logging
from collections.abc import Hashable, Mapping, Sequence
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import PositiveInt

from nilmtk_crf.base import ArrayDisaggregator, Fitted
from nilmtk_crf.host import frames, metrics
from nilmtk_crf.recording import Recording
from nilmtk_crf.support.params import Folder, Params, check_appliances, is_number, must_be, one_of
from nilmtk_crf.support.workers import Workers
from nilmtk_mc import submodels
from nilmtk_mc.chaining.cache import Cache
from nilmtk_mc.chaining.chains import ChainRunner, Node, node_of, nodes_of
from nilmtk_mc.chaining.pool import Pool
from nilmtk_mc.chaining.scoring import Scorer
from nilmtk_mc.chaining.split import is_split, search_rows
from nilmtk_mc.searches import SEARCHES
from nilmtk_mc.searches.judge import Chain
from nilmtk_mc.submodels.interface import SubModel

log = logging.getLogger(__name__)

SPLIT = must_be("a fraction between 0 and 1, or a list of building positions", is_split)
THRESHOLDS = must_be(
    "a dict from appliance to watts",
    lambda v: isinstance(v, Mapping) and all(is_number(w) and w > 0 for w in v.values()),
)


class SearchParams(Params):
    search: Annotated[str, one_of(*SEARCHES)] = "gba_checked"
    """How the chains are chosen. `"gba"` is the paper's graph-based search, and `"gba_checked"`
    also checks each chain against its target's lone model. `"exhaustive"` tries every chain.
    `"single_exhaustive"` and `"single_greedy"` put all the appliances in one chain."""
    max_length: PositiveInt | None = None
    """The longest chain. By default, all the appliances. Not for the single-chain searches."""
    metric: Annotated[str, one_of("mae", "sae", "f1")] = "mae"
    """What the search goes by: `"mae"`, `"sae"` or `"f1"`."""
    on_watts: Annotated[Any, THRESHOLDS] | None = None
    """`{appliance: watts}` from which an appliance is on, for F1. By default, the thresholds of the
    metric `f1`."""
    search_split: Annotated[Any, SPLIT] = 0.25
    """The rows that are held out to search on: this last share of each building, or a list of whole
    buildings by their positions, counted from 0."""
    refit: bool = True
    """Whether to train the chosen chains again on all the training data."""
    cache_dir: Folder | None = None
    """A folder in which trained sub-models are kept, for later fits on the same data."""


class MCNILM(ArrayDisaggregator):
    """Multi-chain disaggregation (Ma et al., 2021): one chain of sub-models per appliance.

    Each link of a chain predicts one appliance, and takes its watts off mains for the next link.
    A search finds the chain that serves each appliance best.

    Example:

    >>> from nilmtk_mc.datasets import simulate_house
    >>> house = simulate_house(days=2)
    >>> mains = [house[["mains"]]]
    >>> model = MCNILM({"sub_model": "co"})
    >>> model.partial_fit(mains, [(name, [house[[name]]]) for name in ("fridge", "kettle")])
    >>> model.chains_["fridge"][-1]
    'fridge'
    >>> watts = model.disaggregate_chunk(mains)[0]

    Fitted attributes:

    appliances_
        The appliances' names, in the order of the predicted columns.
    sample_period_
        Seconds between samples. Mains to predict must have the same period.
    chains_, chain_scores_
        Each appliance's chain, the target last, and its score on the held-out rows.
    gains_
        How much each appliance's score improves when another is removed first.
    search_scores_
        Every chain that the search scored.
    n_sub_models_
        How many different sub-models were trained.

    {parameters}
    """

    PARAMS = (submodels.SubModelParams, SearchParams)
    RUN_PARAMS = (*ArrayDisaggregator.RUN_PARAMS, "cache_dir")

    n_sub_models_ = Fitted[int]()

    # Appliances are numbered in the order of their names, so their given order changes nothing.
    _names: list[Hashable]
    _chains: list[Chain]
    _models: dict[Node, SubModel]
    _scores: dict[Chain, float]
    _metrics: list[str]

    @property
    def chains_(self) -> dict[Hashable, tuple[Hashable, ...]]:
        """Each appliance's chain, the target last."""
        return {name: self._named(self._chain_of(name)) for name in self.appliances_}

    @property
    def chain_scores_(self) -> pd.Series:
        """Each chosen chain's score on the search set. NaN when there was nothing to search."""
        scores = [self._scores.get(self._chain_of(name), np.nan) for name in self.appliances_]
        return pd.Series(scores, frames.appliance_index(self.appliances_), name="score")

    @property
    def gains_(self) -> pd.DataFrame:
        """How much the column's score improves when the row's prediction is removed first."""
        order = self._positions(self.appliances_)
        gains = [[self._gain((first, target)) for target in order] for first in order]
        names = frames.appliance_index(self.appliances_)
        return pd.DataFrame(gains, names.rename("removed"), names.rename("target"))

    @property
    def search_scores_(self) -> pd.DataFrame:
        """Every chain that was scored. After an exhaustive search, the mean by target is Ave-MC."""
        order = self._positions(self.appliances_)
        rows = [
            (self._names[target], self._named(chain), self._metrics[target], score)
            for target in order
            for chain, score in self._scores.items()
            if chain[-1] == target
        ]
        return pd.DataFrame(rows, columns=["target", "chain", "metric", "score"])

    def _configure(self) -> None:
        self._search = SEARCHES[self.params["search"]]
        if self._search.single_chain and self.params["max_length"] is not None:
            raise ValueError("A single chain holds every appliance, so 'max_length' cannot apply.")
        self._selection = submodels.Selection(self.params)
        self.MODEL_NAME = f"MCNILM ({self._search.title}, {self._selection.title})"

    def _check_savable(self) -> None:
        self._selection.check_savable()

    def _fit(self, mains: Recording, watts: np.ndarray) -> None:
        check_appliances("on_watts", self.params["on_watts"] or (), self.appliances_)
        self._selection.check_appliances(self.appliances_)
        self._names = sorted(self.appliances_, key=repr)
        max_length = min(self.params["max_length"] or len(self._names), len(self._names))
        self._search.check_size(len(self._names), max_length)
        if self._names != self.appliances_:
            watts = watts[:, [self.appliances_.index(name) for name in self._names]]

        labelled = np.asarray(~np.isnan(watts).all(axis=1))
        held_out = search_rows(mains, self.params["search_split"], labelled)
        self._chains = [(appliance,) for appliance in range(len(self._names))]
        self._scores, self._metrics = {}, [self.params["metric"]] * len(self._names)
        searched: dict[Node, SubModel] = {}
        if held_out.any() and max_length > 1:
            searched = self._run_search(mains, watts, held_out, max_length)
        second = [
            a for a, name in enumerate(self._names) if self._selection.recipe(name).second_pass
        ]
        nodes, models = nodes_of(self._chains, second), {} if self.params["refit"] else searched
        if missing := set(nodes) - models.keys():
            pool = self._pool(range(len(self._names)), mains, watts)
            pool.train(missing)
            models = pool.models | models
        self._models = {node: models[node] for node in nodes}
        # All the chains of a target share its second pass.
        trained = searched.keys() | models.keys()
        self.n_sub_models_ = len({(bool(r) if t in second else r, t) for r, t in trained})

    def _run_search(
        self, mains: Recording, watts: np.ndarray, held_out: np.ndarray, max_length: int
    ) -> dict[Node, SubModel]:
        """Choose the chains. The search numbers its own appliances, which may not be all."""
        among = self._searchable(watts, held_out)
        if len(among) < 2:
            return {}

        def renumbered(chain: Chain) -> Chain:
            return tuple(among[appliance] for appliance in chain)

        pool = self._pool(among, mains.select(~held_out), watts[~held_out][:, among])
        on_watts = [metrics.on_threshold(self._names[a], self.params["on_watts"]) for a in among]
        search_set = mains.select(held_out), watts[held_out][:, among]
        scorer = Scorer(pool, *search_set, self.params["metric"], on_watts, self._workers)
        chains = self._search.choose(scorer, len(among), min(max_length, len(among)))
        scorer.losses(chains)
        for appliance, chain, metric in zip(among, chains, scorer.metrics, strict=True):
            self._chains[appliance], self._metrics[appliance] = renumbered(chain), metric
        self._scores = {renumbered(chain): scorer.score(chain) for chain in scorer.scored}
        return {node_of(renumbered((*r, t))): model for (r, t), model in pool.models.items()}

    def _searchable(self, watts: np.ndarray, held_out: np.ndarray) -> list[int]:
        """The appliances that have labels both to train on and to be scored on."""
        labelled = ~np.isnan(watts)
        in_both = labelled[held_out].any(axis=0) & labelled[~held_out].any(axis=0)
        if lone := [self._names[appliance] for appliance in np.flatnonzero(~in_both)]:
            log.warning(
                "%s get no chain: their readings are all on one side of 'search_split'", lone
            )
        return np.flatnonzero(in_both).tolist()

    def _pool(self, among: Sequence[int], mains: Recording, watts: np.ndarray) -> Pool:
        cache = Cache(self.params["cache_dir"]) if self.params["cache_dir"] else None
        names = [self._names[appliance] for appliance in among]
        recipes = [self._selection.recipe(name) for name in names]
        return Pool(recipes, names, mains, watts, self.params["seed"], self._workers, cache)

    @property
    def _workers(self) -> Workers:
        workers = super()._workers
        return Workers(1, workers.verbose) if self._selection.has_foreign else workers

    def _predict(self, mains: Recording, unbiased: bool) -> np.ndarray:
        chains = [self._chain_of(name) for name in self.appliances_]
        runner = ChainRunner(self._models, mains, self._workers)
        return np.column_stack(runner.run(chains, unbiased))

    def typical_watts(self) -> float | None:
        sizes = [link.typical_watts() for link in self._models.values()]
        return max((size for size in sizes if size is not None), default=None)

    def _positions(self, names: list[Hashable]) -> list[int]:
        return [self._names.index(name) for name in names]

    def _chain_of(self, name: Hashable) -> Chain:
        return self._chains[self._names.index(name)]

    def _named(self, chain: Chain) -> tuple[Hashable, ...]:
        return tuple(self._names[appliance] for appliance in chain)

    def _gain(self, chain: Chain) -> float:
        rise = self._scores.get(chain, np.nan) - self._scores.get(chain[-1:], np.nan)
        return rise if self._metrics[chain[-1]] == "f1" else 0 - rise

    def _summary(self) -> list[dict[str, Any]]:
        return [
            {
                "chain": " → ".join(map(str, self._named(chain))),
                "sub-model": self._selection.recipe(name).name,
                "metric": self._metrics[chain[-1]],
                "alone": self._scores.get(chain[-1:], np.nan),
                "in chain": self._scores.get(chain, np.nan),
            }
            for name in self.appliances_
            for chain in [self._chain_of(name)]
        ]

    def _saved_params(self) -> dict[str, Any]:
        return super()._saved_params() | self._selection.saved_params()

    def _loaded_params(self, saved: dict[str, Any]) -> dict[str, Any]:
        return super()._loaded_params(saved) | submodels.loaded_params(saved, self._given)

    def _export(self) -> Any:
        return {
            "names": self._names,
            "chains": self._chains,
            "scores": self._scores,
            "metrics": self._metrics,
            "n_sub_models": self.n_sub_models_,
            "models": {node: model.export() for node, model in self._models.items()},
        }

    def _restore(self, tree: Any) -> None:
        self._names, self._chains = tree["names"], tree["chains"]
        self._scores, self._metrics = tree["scores"], tree["metrics"]
        self.n_sub_models_ = tree["n_sub_models"]
        self._models = {}
        for (removed, target), stored in tree["models"].items():
            name = self._names[target]
            model = self._selection.recipe(name).build(name, self.params["seed"])
            model.restore(stored)
            self._models[removed, target] = model
