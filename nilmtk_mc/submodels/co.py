"""Combinatorial optimisation as a sub-model, with the watts of NILMTK's CO."""

from typing import Any

import numpy as np
from nilmtk.utils import find_nearest
from sklearn.utils.extmath import cartesian

from nilmtk_crf.recording import Recording
from nilmtk_crf.support.saving import check_array
from nilmtk_mc.submodels.frame_adapter import column_of, two_meters
from nilmtk_mc.submodels.interface import SubModel
from nilmtk_mc.submodels.levels import states_of


class StockCO(SubModel):
    _states: dict[str, np.ndarray]  # the watts of each meter's states

    def fit(self, mains: Recording, watts: np.ndarray, parent: SubModel | None) -> None:
        rng = np.random.RandomState(self.seed % 2**32)
        meters = two_meters(self.appliance, mains, watts)
        self._states = {name: states_of(own, rng) for name, own in meters.items()}

    def predict(self, mains: Recording, unbiased: bool) -> np.ndarray:
        combinations = cartesian(list(self._states.values()))
        nearest, _ = find_nearest(combinations.sum(axis=1), mains.mains)
        own = combinations[:, list(self._states).index(column_of(self.appliance))]
        return np.maximum(own, 0).astype(np.float32)[nearest]

    def export(self) -> Any:
        return self._states

    def restore(self, tree: Any) -> None:
        for name in {column_of(self.appliance), *tree}:
            check_array(tree[name], "CO's states", (None,), np.int32, np.int64)
        self._states = tree
