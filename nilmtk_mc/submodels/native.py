"""Our own Disaggregators as sub-models. They take arrays, so no frames are built."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from nilmtk_crf.host.base import COMMON_PARAMS, ArrayDisaggregator
from nilmtk_crf.host.params import ALIASES
from nilmtk_crf.recording import Recording
from nilmtk_mc.networks.disaggregators import Network
from nilmtk_mc.submodels.base import Recipe, SubModel


class Native(SubModel):
    READS_EXTRA_SIGNALS = True

    def __init__(self, recipe: Recipe, appliance: Hashable, seed: int) -> None:
        super().__init__(recipe, appliance, seed)
        for key in recipe.params:
            if ALIASES.get(key, key) in COMMON_PARAMS:
                raise ValueError(f"Give {key!r} to MCNILM itself, not in 'sub_model_params'.")
        params = dict(recipe.params, seed=seed, n_jobs=recipe.n_jobs, verbose=False)
        params["extra_signals"] = recipe.extra_signals
        self.model: ArrayDisaggregator = recipe.make(params)
        if isinstance(states := params.get("states"), Mapping):
            own = {name: bounds for name, bounds in states.items() if name == appliance}
            self.model = recipe.make(params | {"states": own})

    def fit(self, mains: Recording, watts: np.ndarray, parent: SubModel | None) -> None:
        if isinstance(parent, Native) and isinstance(self.model, Network):
            self.model.parent = parent.model
        self.model.fit_arrays([self.appliance], mains, watts[:, None])

    def predict(self, mains: Recording, unbiased: bool) -> np.ndarray:
        return self.model.predict_arrays(mains, unbiased)[:, 0]

    def export(self) -> Any:
        return self.model.to_tree()

    def restore(self, tree: Any) -> None:
        self.model.from_tree(tree)
