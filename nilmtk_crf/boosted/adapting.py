"""Self-teaching: new trees learn a home's own machines from the runs that a model is sure of."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nilmtk_crf.boosted.appliance import ApplianceCRF, Evidence, Opinion
from nilmtk_crf.boosted.features import Features
from nilmtk_crf.boosted.model import BoostedCRF
from nilmtk_crf.boosted.params import BoostedParams
from nilmtk_crf.boosted.training import fit_trees, usual_watts
from nilmtk_crf.recording import Recording
from nilmtk_crf.rolling import rolling_max, rolling_min
from nilmtk_crf.support.workers import Workers, derive_seed

LEAST_SECONDS = 3 * 86_400  # of readings; a shorter frame teaches nothing
ROUNDS = 2  # the first round's trees find runs that the model missed, and the second learns them
POSSIBLE, SURE = 0.3, 0.62  # chances of being on: of a sample in a run, and of a run to learn from
PAUSE = 600  # seconds; a run may be unlikely for this long, and go on
# An appliance that the home lacks shows as many doubtful runs, and a few sure ones by chance.
LEAST_RUNS, LEAST_SURE_SHARE = 5, 0.3  # the share is of the energy that the model expects
# Other loads pass for it now and then, but add up to far less than it drew in training.
LEAST_USE = 0.15


@dataclass(frozen=True)
class AdaptedCRF(BoostedCRF):
    """Its appliances are the new trees where `taught`, and elsewhere the teacher's own."""

    teacher: BoostedCRF
    taught: list[bool]

    def opinions(self, features: Features, workers: Workers) -> list[Opinion | None]:
        second = self.teacher.opinions(features, workers)
        jobs = zip(self.teacher.appliances, second, self.taught, strict=True)
        return workers.map(_teachers_opinion, [(features, *job) for job in jobs])

    def export(self) -> Any:
        return {"own": super().export(), "teacher": self.teacher.export(), "taught": self.taught}

    @classmethod
    def around(cls, teacher: BoostedCRF, tree: Any, params: Mapping[str, Any]) -> AdaptedCRF:
        """The exported model, once its teacher is restored."""
        model = cls(BoostedCRF.restore(tree["own"], params).appliances, teacher, tree["taught"])
        sizes = [[len(states) for states in own.states] for own in (model, teacher)]
        if sizes[0] != sizes[1] or len(model.taught) != len(sizes[0]):
            raise ValueError("its adapted trees do not match the others.")
        return model


def adapted(
    model: BoostedCRF,
    mains: Recording,
    appliances: Sequence[Hashable],
    params: Mapping[str, Any],
    workers: Workers,
) -> BoostedCRF:
    """The model for this one home."""
    if len(mains) * mains.period < LEAST_SECONDS:
        return model
    shared, settings = workers.share(mains), BoostedParams.model_validate(params)
    seeds = [derive_seed(params["seed"], name, "adapt") for name in appliances]
    for _ in range(ROUNDS):
        teachers, beliefs = model.appliances, model.decode(_belief, mains, workers)
        jobs = [
            (shared, belief, teacher, settings, seed)
            for belief, teacher, seed in zip(beliefs, teachers, seeds, strict=True)
        ]
        pupils = workers.map(_pupil, jobs, "Adapting")
        own = [pupil or teacher for pupil, teacher in zip(pupils, teachers, strict=True)]
        model = AdaptedCRF(own, model, [pupil is not None for pupil in pupils])
    return model


def unadapted(model: Any) -> Any:
    return unadapted(model.teacher) if isinstance(model, AdaptedCRF) else model


def sure_labels(
    mains: Recording, chance: np.ndarray, watts: np.ndarray, usual: float
) -> np.ndarray | None:
    """Watts in the sure runs, NaN in the doubtful ones and 0 between; None if too few are sure.

    `chance` is each sample's of being on, and `watts` is what it would then draw. `usual` is
    the appliance's mean watts in training.
    """
    half = max(round(PAUSE / 2 / mains.period), 1)
    widened = rolling_max((chance > POSSIBLE).astype(np.float32), mains.lengths, half, half)
    running = rolling_min(widened, mains.lengths, half, half) > 0
    run = np.cumsum(np.diff(running, prepend=False) & running) * running  # 0 between runs
    energy = np.bincount(run, chance * watts)
    sure = np.bincount(run, chance**2 * watts) > SURE * energy
    sure[0] = False
    needed = max(LEAST_SURE_SHARE * energy.sum(), LEAST_USE * usual * len(mains))
    if sure.sum() < LEAST_RUNS or energy[sure].sum() < needed:
        return None
    labels = np.where(chance > POSSIBLE, watts, 0)
    return np.where(running & ~sure[run], np.nan, labels).astype(np.float32)


def _belief(appliance: ApplianceCRF, evidence: Evidence) -> np.ndarray:
    """(samples, 2): the chance that it is on, and its watts if so."""
    chances = appliance.probabilities(evidence)
    on = 1 - chances[:, 0]
    # The median of the on states, where being on is possible at all.
    middle = chances[:, :1] + on[:, None] / 2
    states = (chances.cumsum(axis=1)[:, :-1] < middle).sum(axis=1)
    return np.column_stack([on, appliance.watts_in(states, evidence)])


def _pupil(
    mains: Recording, belief: np.ndarray, teacher: ApplianceCRF, params: BoostedParams, seed: int
) -> ApplianceCRF | None:
    chance, watts = belief.T
    drawn = np.where(mains.generating(), np.inf, np.maximum(mains.mains, 0))
    labels = sure_labels(mains, chance, np.minimum(watts, drawn), usual_watts(teacher))
    if labels is None:
        return None
    labels = np.maximum(labels, teacher.states.levels[0])
    return fit_trees(mains, labels, teacher.states.bounds, params, seed, quick=True).for_averaging()


def _teachers_opinion(
    features: Features, teacher: ApplianceCRF, second: Opinion | None, taught: bool
) -> Opinion | None:
    if not taught:
        return second
    evidence = teacher.read(features, second)
    return Opinion(evidence.scores, evidence.second_watts)
