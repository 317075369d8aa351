"""The CRF as a link of a chain.

A residual is easier to read than mains, except where an earlier link was wrong. So the link
averages its state scores with those of the target's lone model, which reads mains itself.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from nilmtk_crf.boosted.appliance import ApplianceCRF
from nilmtk_crf.boosted.features import Features
from nilmtk_crf.boosted.pieces import pieces
from nilmtk_crf.recording import Recording
from nilmtk_crf.support.params import Param, flag, read_params
from nilmtk_mc.submodels.array_adapter import ArrayAdapter
from nilmtk_mc.submodels.interface import Recipe, SubModel


class LinkCRF(ArrayAdapter):
    PARAMS: ClassVar[dict[str, Param]] = {"blend": flag(True)}

    _lone: ApplianceCRF | None = None

    @classmethod
    def prepare(cls, recipe: Recipe) -> Recipe:
        own = {key: value for key, value in recipe.params.items() if key in cls.PARAMS}
        blend = read_params(own, cls.PARAMS, "The sub-model 'crf'")["blend"]
        boosted = recipe.params.get("preset", "boosted") == "boosted"
        recipe = super().prepare(recipe)
        if own and blend and not boosted:
            raise ValueError("'blend' needs the preset 'boosted'.")
        return replace(recipe, needs_parent=blend and boosted, blends=blend and boosted)

    def fit(self, mains: Recording, watts: np.ndarray, parent: SubModel | None) -> None:
        super().fit(mains, watts, None)
        self._lone = parent._appliance_crf() if isinstance(parent, LinkCRF) else None

    def predict_after(
        self, mains: Recording, before: Sequence[np.ndarray], unbiased: bool
    ) -> np.ndarray:
        if not self._lone:
            return super().predict_after(mains, before, unbiased)
        own, residual = self._appliance_crf(), mains.without(before)
        estimate = "mean" if unbiased else self.model.params["estimate"]
        watts = []
        for piece in pieces(mains):
            scores = self._lone.read(Features(mains.rows(piece.wide))).scores
            evidence = own.read(Features(residual.rows(piece.wide)))
            evidence = replace(evidence, scores=(scores + evidence.scores) / 2)
            watts.append(own.watts(evidence, estimate)[piece.inner])
        return np.concatenate(watts)

    def _appliance_crf(self) -> ApplianceCRF:
        return self.model.model_.appliances[0]

    def export(self) -> Any:
        return {"own": super().export(), "lone": self._lone and self._lone.export()}

    def restore(self, tree: Any) -> None:
        super().restore(tree["own"])
        n_extra_signals = len(self.recipe.extra_signals)
        self._lone = tree["lone"] and ApplianceCRF.restore(tree["lone"], n_extra_signals)
