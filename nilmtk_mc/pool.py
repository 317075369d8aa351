"""The sub-models of one training set. Each (removed set, target) is trained once."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from nilmtk_crf.recording import Recording
from nilmtk_crf.workers import Workers, derive_seed
from nilmtk_mc.cache import Cache, fingerprint
from nilmtk_mc.chains import Node
from nilmtk_mc.submodels.base import Recipe, SubModel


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
        self._mains, self._watts = workers.share(mains), workers.share(watts)
        if cache:  # hashing takes time
            self._mains_key = fingerprint(mains)
            self._watts_keys = [fingerprint(column) for column in watts.T]

    def train(self, nodes: Iterable[Node]) -> None:
        """Make sure that `models` has these nodes."""
        nodes = set(nodes)
        parents = {parent for node in nodes if (parent := self._parent(node))}
        children = {node for node in nodes if self._parent(node)}
        for batch in ((nodes | parents) - children, children):
            missing = sorted(batch - self.models.keys())
            trained = self._workers.map(_train, map(self._job, missing), "Training sub-models")
            self.models.update(zip(missing, trained, strict=True))

    def blends(self, target: int) -> bool:
        return self._recipes[target].blends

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
        meters = (*removed, target)
        data_key = [self._mains_key, *(self._watts_keys[m] for m in meters)] if cache else []
        return model, parent, node, self._mains, self._watts, cache, data_key


def _train(
    model: SubModel,
    parent: SubModel | None,
    node: Node,
    mains: Recording,
    watts: np.ndarray,
    cache: Cache | None,
    data_key: list[str],
) -> SubModel:
    # The entry is named where the job runs, since a cluster's machines can differ.
    entry = (
        cache.entry([model.identity(), parent and parent.identity(), data_key]) if cache else None
    )
    if entry and (stored := entry.read()) is not None:
        model.restore(stored)
        return model
    removed, target = node
    residual = mains.without([watts[:, appliance] for appliance in removed])
    model.fit(residual, np.ascontiguousarray(watts[:, target]), parent)
    if entry:
        entry.write(model.export())
    return model
