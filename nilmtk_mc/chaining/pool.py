"""The sub-models of one training set. Each (removed set, target) is trained once."""

import operator
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from nilmtk_crf.dropouts import bridged_watts
from nilmtk_crf.recording import Recording
from nilmtk_crf.support.workers import Workers, derive_seed
from nilmtk_mc.chaining.cache import Cache, fingerprint
from nilmtk_mc.chaining.chains import Node
from nilmtk_mc.submodels.interface import Recipe, SubModel


class Pool:
    def __init__(
        self,
        recipes: Sequence[Recipe],
        appliances: Sequence[Hashable],
        mains: Recording,
        watts: np.ndarray,
        seed: int,
        workers: Workers,
        cache: Cache | None = None,
    ) -> None:
        self.models: dict[Node, SubModel] = {}
        self._recipes, self._appliances = recipes, appliances
        self._seed, self._workers, self._cache = seed, workers, cache
        self._mains, self._watts = mains, watts
        self._shared = workers.share(mains), workers.share(watts)
        self._loads: Any = None  # the watts to take off mains, once a chained model needs them
        self.second_passes = {a for a, recipe in enumerate(recipes) if recipe.second_pass}
        self._second: dict[int, SubModel] = {}  # by target
        self._practice: Any = None  # what they are trained on
        if cache:  # hashing takes time
            self._mains_key = fingerprint(mains)
            self._watts_keys = [fingerprint(column) for column in watts.T]

    def train(self, nodes: Iterable[Node]) -> None:
        """Make sure that `models` has these nodes."""
        nodes = set(nodes)
        if seconds := {node for node in nodes if node[0] and node[1] in self.second_passes}:
            self._train_second_passes(sorted({target for _, target in seconds}))
            self.models |= {node: self._second[node[1]] for node in seconds}
            nodes -= seconds
        if self._loads is None and any(removed for removed, _ in nodes):
            self._prepare_loads()
        parents = {parent for node in nodes if (parent := self._parent(node))}
        children = {node for node in nodes if self._parent(node)}
        for batch in ((nodes | parents) - children, children):
            missing = sorted(batch - self.models.keys())
            trained = self._workers.map(_train, map(self._job, missing), "Training sub-models")
            self.models.update(zip(missing, trained, strict=True))

    def _train_second_passes(self, targets: list[int]) -> None:
        targets = [target for target in targets if target not in self._second]
        if not targets:
            return
        everyone = [((), appliance) for appliance in range(len(self._appliances))]
        self.train(everyone)
        lone = [self.models[node] for node in everyone]
        if self._practice is None:
            practice = lone[targets[0]].rehearse(lone, self._mains, self._watts, self._workers)
            self._practice = self._workers.share(practice)
        others = [model for model in lone if model.recipe.second_pass]
        data_key = [self._mains_key, *self._watts_keys] if self._cache else []
        jobs = []
        for target in targets:
            model = self._recipes[target].build(self._appliances[target], self._seed)
            jobs.append(
                (model, lone[target], target, self._practice, others, self._cache, data_key)
            )
        trained = self._workers.map(_train_second_pass, jobs, "Training second passes")
        self._second.update(zip(targets, trained, strict=True))

    def _prepare_loads(self) -> None:
        loads = self._filled_watts() if np.isnan(self._watts).any() else self._watts
        self._loads = self._shared[1] if loads is self._watts else self._workers.share(loads)
        if self._cache:
            self._load_keys = [fingerprint(column) for column in loads.T]

    def _filled_watts(self) -> np.ndarray:
        """Each appliance's watts in every row, so that a residual has no holes.

        A short dropout is bridged. Elsewhere, as in a home without the plug, the lone model's
        estimate stands in, which is also what a chain takes off when it predicts.
        """
        loads = np.column_stack([bridged_watts(self._mains, own) for own in self._watts.T])
        lacking = np.flatnonzero(np.isnan(loads).any(axis=0)).tolist()
        self.train(((), appliance) for appliance in lacking)
        jobs = [(self.models[(), own].predict, self._shared[0], False) for own in lacking]
        for appliance, estimate in zip(
            lacking, self._workers.map(operator.call, jobs), strict=True
        ):
            np.copyto(loads[:, appliance], estimate, where=np.isnan(loads[:, appliance]))
        return loads

    def _parent(self, node: Node) -> Node | None:
        """The model to build on. It is fixed, so that the order of work changes nothing."""
        removed, target = node
        return ((), target) if removed and self._recipes[target].needs_parent else None

    def _job(self, node: Node) -> tuple:
        removed, target = node
        removed_names = [self._appliances[appliance] for appliance in removed]
        # With nothing removed the seed is the user's, so the model equals an independent one.
        seed = derive_seed(self._seed, *removed_names) if removed else self._seed
        model = self._recipes[target].build(self._appliances[target], seed)
        parent = self.models[start] if (start := self._parent(node)) else None
        cache = None if model.recipe.foreign else self._cache
        data_key = []
        if cache:
            load_keys = (self._load_keys[appliance] for appliance in removed)
            data_key = [self._mains_key, *load_keys, self._watts_keys[target]]
        return model, parent, node, *self._shared, self._loads, cache, data_key


def _train(
    model: SubModel,
    parent: SubModel | None,
    node: Node,
    mains: Recording,
    watts: np.ndarray,
    loads: np.ndarray,
    cache: Cache | None,
    data_key: list[str],
) -> SubModel:
    def fit() -> None:
        removed, target = node
        residual = mains.without([loads[:, appliance] for appliance in removed])
        model.fit(residual, np.ascontiguousarray(watts[:, target]), parent)

    return _restored_or(fit, model, [parent] if parent else [], cache, data_key)


def _train_second_pass(
    model: SubModel,
    lone: SubModel,
    target: int,
    practice: Any,
    parents: list[SubModel],
    cache: Cache | None,
    data_key: list[str],
) -> SubModel:
    fit = partial(model.fit_second_pass, practice, target, lone)
    return _restored_or(fit, model, parents, cache, data_key)


def _restored_or(
    fit: Callable[[], None],
    model: SubModel,
    parents: list[SubModel],
    cache: Cache | None,
    data_key: list[str],
) -> SubModel:
    # The entry is named where the job runs, since a cluster's machines can differ.
    entry = cache and cache.entry([[own.identity() for own in (model, *parents)], data_key])
    if not (entry and entry.load(model.restore)):
        fit()
        if entry:
            entry.write(model.export())
    return model
