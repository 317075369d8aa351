"""A network as a link of a chain."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from nilmtk_crf.recording import Recording
from nilmtk_crf.support.params import Params
from nilmtk_mc.submodels.array_adapter import ArrayAdapter
from nilmtk_mc.submodels.interface import Recipe


class LinkNetworkParams(Params):
    warm_start: bool = True
    """Whether a chained network starts from the weights of its target's lone network. It then
    trains for a fifth of the epochs."""


class LinkNetwork(ArrayAdapter):
    PARAMS = LinkNetworkParams

    @classmethod
    def prepare(cls, recipe: Recipe) -> Recipe:
        return replace(super().prepare(recipe), needs_parent=cls.options(recipe)["warm_start"])

    def identity(self) -> list[Any]:
        return [*super().identity(), *self.model.arithmetic()]

    def fit(self, mains: Recording, watts: np.ndarray, parent: Self | None) -> None:
        self.model.parent = parent and parent.model
        super().fit(mains, watts, parent)
