"""The CRF as a link of a chain.

A residual is easier to read than mains, except where an earlier link was wrong. So a chained CRF
is a second pass, which averages its state scores with those of the target's lone model.
"""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from nilmtk_crf.boosted.appliance import ApplianceCRF, Evidence
from nilmtk_crf.boosted.features import Features
from nilmtk_crf.boosted.model import BoostedCRF
from nilmtk_crf.boosted.params import BoostedParams
from nilmtk_crf.boosted.pieces import pieces
from nilmtk_crf.composite.labels import one_standby
from nilmtk_crf.neural import folder_of
from nilmtk_crf.recording import Recording
from nilmtk_crf.support.params import Params
from nilmtk_crf.support.saving import digest, read_model
from nilmtk_crf.support.workers import Workers, derive_seed, stop_if_abandoned
from nilmtk_mc.submodels import second_pass
from nilmtk_mc.submodels.array_adapter import ArrayAdapter
from nilmtk_mc.submodels.interface import Estimate, Recipe, SubModel

log = logging.getLogger(__name__)


class LinkCRFParams(Params):
    blend: bool = True
    """Whether a chained CRF is a second pass, which sees the lone models' estimates and averages
    its state scores with its target's. For the preset `"boosted"`, without `adapt`."""


class LinkCRF(ArrayAdapter):
    PARAMS = LinkCRFParams

    _second: ApplianceCRF | None = None
    _lone: ApplianceCRF | None = None  # in format 1, a link has its own copy and no second pass

    @classmethod
    def prepare(cls, recipe: Recipe) -> Recipe:
        recipe, blend = super().prepare(recipe), cls.options(recipe)["blend"]
        boosted = recipe.params.get("preset", "boosted") == "boosted"
        can_blend = boosted and not recipe.params.get("adapt")
        if recipe.params.get("blend") and not can_blend:
            raise ValueError("'blend' needs the preset 'boosted', without 'adapt'.")
        return replace(recipe, second_pass=blend and can_blend)

    @classmethod
    def by_appliance(cls, recipe: Recipe) -> dict[str, Mapping]:
        states = recipe.params.get("states")
        return {"states": states} if isinstance(states, Mapping) else {}

    def identity(self) -> list[Any]:
        start = self.recipe.params.get("start_from")
        return [*super().identity(), start and digest(read_model(folder_of(start)))]

    def rehearse(
        self, lone: Sequence[SubModel], mains: Recording, watts: np.ndarray, workers: Workers
    ) -> second_pass.Practice:
        columns = []
        for model, own in zip(lone, watts.T, strict=True):
            as_given = model.appliance in self.by_appliance(model.recipe).get("states", ())
            columns.append(own if as_given else one_standby(mains, own))
        homes, truth = second_pass.practice_homes(mains, np.column_stack(columns), self.seed)
        # Other kinds of model may need real days, so their true watts stand in, as in the paper.
        estimates, crfs = np.nan_to_num(truth), _crfs_of(lone)
        means = BoostedCRF(list(crfs.values())).watts(homes, "mean", workers)
        estimates[:, list(crfs)] = means
        return second_pass.Practice(homes, truth, estimates, len(mains))

    def fit_second_pass(self, practice: second_pass.Practice, target: int, lone: Self) -> None:
        params = BoostedParams.model_validate(self.model.params)
        seed = derive_seed(self.seed, self.appliance)
        self._second = second_pass.fit(lone._crf(), practice, target, params, seed)
        log.info("A second pass fitted on %d rows", len(practice.mains))

    def consult(
        self, lone: Sequence[SubModel], mains: Recording, workers: Workers
    ) -> list[Estimate]:
        crfs = _crfs_of(lone)
        # Together, so that the features of mains are worked out once.
        tables = BoostedCRF(list(crfs.values())).decode(_watts_and_scores, mains, workers)
        found = {a: Estimate(own[:, 0], own[:, 1:]) for a, own in zip(crfs, tables, strict=True)}
        return [
            found.get(a) or Estimate(model.predict(mains, True)) for a, model in enumerate(lone)
        ]

    def predict_after(
        self, mains: Recording, before: Sequence[np.ndarray], unbiased: bool, lone: Estimate | None
    ) -> np.ndarray:
        if lone is None:
            return super().predict_after(mains, before, unbiased, lone)
        if self._second:
            own, residual = self._second, second_pass.with_hints(mains, before, lone.watts)
        else:
            own, residual = self.model.model_.appliances[0], mains.without(before)
        estimate, parts = "mean" if unbiased else self.model.params["estimate"], []
        for piece in pieces(mains):
            stop_if_abandoned()
            evidence = own.read(Features(residual.rows(piece.wide)))
            blended = replace(evidence, scores=(lone.detail[piece.wide] + evidence.scores) / 2)
            parts.append(own.watts(blended, estimate)[piece.inner])
        return np.concatenate(parts)

    @property
    def is_second_pass(self) -> bool:
        return self._second is not None

    @property
    def builds_on_lone(self) -> bool:
        return bool(self._second or self._lone)

    def earns_its_chain(self, clearly_better: bool, clearly_worse: bool) -> bool:
        # A blend of two opinions tends to beat either, so there the lone model must prove itself.
        return not clearly_worse if self.recipe.second_pass else clearly_better

    def typical_watts(self) -> float | None:
        return None if self._second else super().typical_watts()

    def _crf(self) -> ApplianceCRF:
        """The target's lone model."""
        return self._lone or self.model.model_.appliances[0]

    def export(self) -> Any:
        if self._second:
            return {"second": self._second.export()}
        return {"own": super().export(), "lone": self._lone and self._lone.export()}

    def restore(self, tree: Any) -> None:
        n_extra_signals = len(self.recipe.extra_signals)
        if "second" in tree:
            n_extra_signals += second_pass.N_HINTS
            self._second = ApplianceCRF.restore(tree["second"], n_extra_signals)
        else:
            super().restore(tree["own"])
            self._lone = tree["lone"] and ApplianceCRF.restore(tree["lone"], n_extra_signals)


def _crfs_of(models: Sequence[SubModel]) -> dict[int, ApplianceCRF]:
    """The trees of those that blend, by position."""
    return {
        position: model._crf()
        for position, model in enumerate(models)
        if isinstance(model, LinkCRF) and model.recipe.second_pass
    }


def _watts_and_scores(crf: ApplianceCRF, evidence: Evidence) -> np.ndarray:
    return np.column_stack([crf.watts(evidence, "mean"), evidence.scores])
