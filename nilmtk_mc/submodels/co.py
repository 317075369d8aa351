"""NILMTK's combinatorial optimisation as a sub-model."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from nilmtk_crf.host.params import read_params
from nilmtk_mc.submodels.base import Recipe
from nilmtk_mc.submodels.wrapped import Wrapped


class StockCO(Wrapped):
    def __init__(self, recipe: Recipe, appliance: Hashable, seed: int) -> None:
        super().__init__(recipe, appliance, seed)
        read_params(recipe.params, {}, "The sub-model 'co'")

    def export(self) -> Any:
        return {meter["appliance_name"]: np.asarray(meter["states"]) for meter in self.model.model}

    def restore(self, tree: Any) -> None:
        self.model = self.new_model()
        self.model.model = [{"appliance_name": name, "states": s} for name, s in tree.items()]
