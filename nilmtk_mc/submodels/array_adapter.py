"""Our own Disaggregators as sub-models. They take arrays, so no frames are built."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from nilmtk_crf.base import COMMON_PARAMS, ArrayDisaggregator
from nilmtk_crf.recording import Recording
from nilmtk_crf.support.params import ALIASES
from nilmtk_mc.networks.disaggregators import Network
from nilmtk_mc.submodels.interface import Recipe, SubModel


class ArrayAdapter(SubModel):
    READS_EXTRA_SIGNALS = True

    def __init__(self, recipe: Recipe, appliance: Hashable, seed: int) -> None:
        super().__init__(recipe, appliance, seed)
        own = {}
        if isinstance(states := recipe.params.get("states"), Mapping):
            own["states"] = {name: bounds for name, bounds in states.items() if name == appliance}
        self.model = _new_model(recipe, seed=seed, **own)

    @classmethod
    def prepare(cls, recipe: Recipe) -> Recipe:
        for key in recipe.params:
            if ALIASES.get(key, key) in COMMON_PARAMS:
                raise ValueError(f"Give {key!r} to MCNILM itself, not in 'sub_model_params'.")
        checked = _new_model(recipe).params
        return replace(recipe, needs_parent=checked.get("warm_start", False))

    def identity(self) -> list[Any]:
        arithmetic = self.model.arithmetic() if isinstance(self.model, Network) else ()
        return [*super().identity(), *arithmetic]

    def fit(self, mains: Recording, watts: np.ndarray, parent: SubModel | None) -> None:
        if isinstance(parent, ArrayAdapter) and isinstance(self.model, Network):
            self.model.parent = parent.model
        self.model.fit_arrays([self.appliance], mains, watts[:, None])

    def predict(self, mains: Recording, unbiased: bool) -> np.ndarray:
        return self.model.predict_arrays(mains, unbiased)[:, 0]

    def export(self) -> Any:
        return self.model.to_tree()

    def restore(self, tree: Any) -> None:
        self.model.from_tree(tree)


def _new_model(recipe: Recipe, **own: Any) -> ArrayDisaggregator:
    common = {"extra_signals": recipe.extra_signals, "n_jobs": recipe.n_jobs, "verbose": False}
    given = {key: value for key, value in recipe.params.items() if key not in recipe.adapter.PARAMS}
    return recipe.make({**given, **common, **own})
