"""The CRF as a link of a chain.

A residual is easier to read than mains, except where an earlier link was wrong. So the link
averages its state scores with those of the target's lone model, which reads mains itself.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from nilmtk_crf.boosted.appliance import ApplianceCRF
from nilmtk_crf.boosted.features import Features
from nilmtk_crf.boosted.pieces import pieces
from nilmtk_crf.neural import folder_of
from nilmtk_crf.recording import Recording
from nilmtk_crf.support.params import Params
from nilmtk_crf.support.saving import digest, read_model
from nilmtk_crf.support.workers import stop_if_abandoned
from nilmtk_mc.submodels.array_adapter import ArrayAdapter
from nilmtk_mc.submodels.interface import Recipe


class LinkCRFParams(Params):
    blend: bool = True
    """Whether a chained CRF averages its state scores with those of its target's lone CRF, so that
    a mistake of an earlier link does little harm. For the preset `"boosted"`, without `adapt`."""


class LinkCRF(ArrayAdapter):
    PARAMS = LinkCRFParams

    _lone: ApplianceCRF | None = None

    @classmethod
    def prepare(cls, recipe: Recipe) -> Recipe:
        recipe, blend = super().prepare(recipe), cls.options(recipe)["blend"]
        boosted = recipe.params.get("preset", "boosted") == "boosted"
        can_blend = boosted and not recipe.params.get("adapt")
        if recipe.params.get("blend") and not can_blend:
            raise ValueError("'blend' needs the preset 'boosted', without 'adapt'.")
        return replace(recipe, needs_parent=blend and can_blend)

    @classmethod
    def by_appliance(cls, recipe: Recipe) -> dict[str, Mapping]:
        states = recipe.params.get("states")
        return {"states": states} if isinstance(states, Mapping) else {}

    def identity(self) -> list[Any]:
        start = self.recipe.params.get("start_from")
        return [*super().identity(), start and digest(read_model(folder_of(start)))]

    def fit(self, mains: Recording, watts: np.ndarray, parent: Self | None) -> None:
        super().fit(mains, watts, parent)
        self._lone = parent._appliance_crf() if parent else None

    def parents_opinion(self, mains: Recording) -> list[np.ndarray]:
        """The lone model's state scores, for each piece of mains."""
        assert self._lone
        return [self._lone.read(Features(mains.rows(piece.wide))).scores for piece in pieces(mains)]

    def predict_after(
        self, mains: Recording, before: Sequence[np.ndarray], unbiased: bool, opinion: Any = None
    ) -> np.ndarray:
        if opinion is None:
            return super().predict_after(mains, before, unbiased)
        estimate = "mean" if unbiased else self.model.params["estimate"]
        own, residual, parts = self._appliance_crf(), mains.without(before), []
        for piece, scores in zip(pieces(mains), opinion, strict=True):
            stop_if_abandoned()
            evidence = own.read(Features(residual.rows(piece.wide)))
            blended = replace(evidence, scores=(scores + evidence.scores) / 2)
            parts.append(own.watts(blended, estimate)[piece.inner])
        return np.concatenate(parts)

    def earns_its_chain(self, clearly_better: bool, clearly_worse: bool) -> bool:
        # A blend of two opinions tends to beat either, so there the lone model must prove itself.
        return not clearly_worse if self.recipe.needs_parent else clearly_better

    def _appliance_crf(self) -> ApplianceCRF:
        return self.model.model_.appliances[0]

    def export(self) -> Any:
        return {"own": super().export(), "lone": self._lone and self._lone.export()}

    def restore(self, tree: Any) -> None:
        super().restore(tree["own"])
        n_extra_signals = len(self.recipe.extra_signals)
        self._lone = tree["lone"] and ApplianceCRF.restore(tree["lone"], n_extra_signals)
