"""The sub-models of one study, trained on demand, with lone and chained ones trained alike."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from nilmtk_crf.recording import Recording
from nilmtk_crf.support.workers import Workers
from nilmtk_mc.chaining.cache import Cache, fingerprint
from nilmtk_mc.chaining.chains import Node
from nilmtk_mc.chaining.pool import Pool
from nilmtk_mc.networks.disaggregators import Network
from nilmtk_mc.submodels.interface import SubModel
from nilmtk_mc.submodels.network import LinkNetwork
from nilmtk_mc.submodels.selection import BUILT_IN, Selection

NETWORKS = {name: cls for name, (_, cls) in BUILT_IN.items() if issubclass(cls, Network)}
# Appliances that never draw. A link that takes one off mains is a lone model trained as a link.
PLACEBOS = ["nothing", "nothing else"]


class Links:
    """A `Pool` whose lone networks get a chained one's second training, if there is one.

    `params` apply to networks only, which train from scratch unless they say `warm_start`.
    """

    second_passes = ()  # the paper has none

    def __init__(
        self,
        sub_model: str,
        params: dict[str, Any],
        names: list[Any],
        train: tuple[Recording, np.ndarray],
        seed: int,
        folder: Path | None,
    ) -> None:
        own = {"warm_start": False} | params if sub_model in NETWORKS else {}
        own |= {"blend": False} if sub_model == "crf" else {}
        recipe = Selection({"sub_model": sub_model, "sub_model_params": own}).recipe(None)
        cache = Cache(folder) if folder else None
        if cache and sub_model in NETWORKS:
            recipe = replace(recipe, adapter=_remembering(cache))
        self.models: dict[Node, SubModel] = {}
        self._size, self._warm = len(names), bool(own.get("warm_start"))
        mains, watts = train
        watts = np.pad(watts, ((0, 0), (0, len(PLACEBOS))))
        recipes, workers = [recipe] * watts.shape[1], Workers(verbose=True)
        self._pool = Pool(recipes, [*names, *PLACEBOS], mains, watts, seed, workers, cache)

    def train(self, nodes: Iterable[Node]) -> None:
        nothing = (self._size,) if self._warm else ()
        real = {node: (node[0] or nothing, node[1]) for node in nodes}
        self._pool.train(real.values())
        self.models.update({node: self._pool.models[own] for node, own in real.items()})

    def twin(self, target: int) -> SubModel:
        """The lone model, trained again with a link's luck."""
        node = (self._size + 1,), target
        self._pool.train([node])
        return self._pool.models[node]


def _remembering(cache: Cache) -> type[LinkNetwork]:
    class Remembering(LinkNetwork):
        """Keeps its predictions too, since running every chain takes as long as training."""

        def predict(self, mains: Recording, unbiased: bool) -> np.ndarray:
            weights = [fingerprint(own) for own in self.model.networks_[0].weights]
            entry = cache.entry([self.identity(), weights, fingerprint(mains)])
            found: list[np.ndarray] = []
            if not entry.load(found.append):
                found.append(super().predict(mains, unbiased))
                entry.write(found[0])
            return found[0]

    return Remembering
