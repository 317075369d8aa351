"""Our own Disaggregators as sub-models. They take arrays, so no frames are built."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any, Self

import numpy as np

from nilmtk_crf.base import ArrayDisaggregator
from nilmtk_crf.common_params import CommonParams
from nilmtk_crf.recording import Recording
from nilmtk_crf.support.params import ALIASES
from nilmtk_mc.submodels.interface import Recipe, SubModel


class ArrayAdapter(SubModel):
    READS_EXTRA_SIGNALS = True

    model: Any

    def __init__(self, recipe: Recipe, appliance: Hashable, seed: int) -> None:
        super().__init__(recipe, appliance, seed)
        params = {
            key: {name: own for name, own in value.items() if name == appliance}
            for key, value in self.by_appliance(recipe).items()
        }
        self.model = _new_model(recipe, seed=seed, **params)

    @classmethod
    def prepare(cls, recipe: Recipe) -> Recipe:
        for key in recipe.params:
            if ALIASES.get(key, key) in CommonParams.model_fields:
                raise ValueError(f"Give {key!r} to MCNILM itself, not in 'sub_model_params'.")
        _new_model(recipe)
        return super().prepare(recipe)

    @classmethod
    def options(cls, recipe: Recipe) -> dict[str, Any]:
        """The other parameters are the model's own."""
        own = {key: value for key, value in recipe.params.items() if key in cls.PARAMS.model_fields}
        return super().options(replace(recipe, params=own))

    def fit(self, mains: Recording, watts: np.ndarray, parent: Self | None) -> None:
        self.model.fit_arrays([self.appliance], mains, watts[:, None])

    def predict(self, mains: Recording, unbiased: bool) -> np.ndarray:
        return self.model.predict_arrays(mains, unbiased)[:, 0]

    def typical_watts(self) -> float | None:
        return self.model.typical_watts()

    def export(self) -> Any:
        return self.model.to_tree()

    def restore(self, tree: Any) -> None:
        self.model.from_tree(tree)


def _new_model(recipe: Recipe, **own: Any) -> ArrayDisaggregator:
    common = {"extra_signals": recipe.extra_signals, "n_jobs": recipe.n_jobs, "verbose": False}
    taken = recipe.adapter.PARAMS.model_fields
    given = {key: value for key, value in recipe.params.items() if key not in taken}
    return recipe.make({**given, **common, **own})
