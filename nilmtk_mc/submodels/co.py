"""NILMTK's combinatorial optimisation as a sub-model."""

from typing import Any

import numpy as np

from nilmtk_mc.submodels.wrapped import Wrapped, new_model


class StockCO(Wrapped):
    def export(self) -> Any:
        return {meter["appliance_name"]: np.asarray(meter["states"]) for meter in self.model.model}

    def restore(self, tree: Any) -> None:
        self.model = new_model(self.recipe)
        self.model.model = [{"appliance_name": name, "states": s} for name, s in tree.items()]
