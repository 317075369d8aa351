"""NILMTK's combinatorial optimisation as a sub-model."""

from typing import Any

import numpy as np

from nilmtk_crf.support.saving import check_array
from nilmtk_mc.submodels.frame_adapter import FrameAdapter, new_model


class StockCO(FrameAdapter):
    def export(self) -> Any:
        return {meter["appliance_name"]: np.asarray(meter["states"]) for meter in self.model.model}

    def restore(self, tree: Any) -> None:
        for name in {self.column, *tree}:
            check_array(tree[name], "CO's states", (None,), np.int32, np.int64)
        self.model = new_model(self.recipe)
        self.model.model = [{"appliance_name": name, "states": s} for name, s in tree.items()]
