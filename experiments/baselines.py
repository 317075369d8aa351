"""Yardsticks: predicting nothing, the CRF's features without its chain, and a mean of CRFs."""

from dataclasses import replace

import lightgbm
import numpy as np

from nilmtk_crf import LinearChainCRFDisaggregator
from nilmtk_crf.base import ArrayDisaggregator
from nilmtk_crf.boosted import BoostedCRF
from nilmtk_crf.boosted.appliance import ApplianceCRF
from nilmtk_crf.boosted.clustering import find_bounds
from nilmtk_crf.boosted.features import Features
from nilmtk_crf.boosted.forest import Forest
from nilmtk_crf.recording import Recording
from nilmtk_crf.states import States

SEEDS = 4  # about what MCNILM({}) costs to fit
ROUNDS = 60
TREES = {"objective": "multiclass", "learning_rate": 0.15, "max_bin": 127, "verbose": -1}
TREES |= {"lambda_l2": 5, "max_delta_step": 1, "feature_fraction": 0.4}


def complete_rows(mains: Recording, watts: np.ndarray) -> tuple[Recording, np.ndarray]:
    """The rows in which every appliance has a label, for models that can use no others."""
    complete = np.asarray(np.isfinite(watts).all(axis=1))
    return mains.select(complete), watts[complete]


class AlwaysOff(ArrayDisaggregator):
    def _configure(self) -> None:
        self.MODEL_NAME = "Always off"

    def _fit(self, mains: Recording, watts: np.ndarray) -> None:
        pass

    def _predict(self, mains: Recording, unbiased: bool) -> np.ndarray:
        return np.zeros((len(mains), len(self.appliances_)), np.float32)


class StateClassifiers(ArrayDisaggregator):
    """One LightGBM classifier of each appliance's states, sample by sample, on all cores."""

    def _configure(self) -> None:
        self.MODEL_NAME = "LightGBM"

    def _fit(self, mains: Recording, watts: np.ndarray) -> None:
        self.models_ = []
        table = np.array([*Features(mains).common.values()]).T
        every_row = lightgbm.Dataset(table, params=TREES)
        for column in watts.T:
            known = ~np.isnan(column)
            states = States.measure(column[known], find_bounds(column[known]))
            params = TREES | {"num_class": max(len(states), 2), "seed": self.params["seed"]}
            rows = every_row if known.all() else lightgbm.Dataset(table[known], params=TREES)
            booster = lightgbm.train(params, rows.set_label(states.label(column[known])), ROUNDS)
            self.models_.append((states, booster))

    def _predict(self, mains: Recording, unbiased: bool) -> np.ndarray:
        table = np.array([*Features(mains).common.values()]).T
        watts = []
        for states, booster in self.models_:
            chances = np.asarray(booster.predict(table))
            watts.append(states.levels[(chances.cumsum(axis=1) < 0.5).sum(axis=1)])
        return np.column_stack(watts)


class MeanOfSeeds(LinearChainCRFDisaggregator):
    """The default CRF with the mean of several seeds' trees: what chains must beat."""

    def _fit(self, mains: Recording, watts: np.ndarray) -> None:
        first = SEEDS * self.params["seed"]
        fits = [
            BoostedCRF.fit(mains, watts, self.appliances_, self.params | {"seed": s}, self._workers)
            for s in range(first, first + SEEDS)
        ]
        twins = zip(*(fit.appliances for fit in fits), strict=True)
        self.model_ = BoostedCRF([_mean(*own) for own in twins])


def _mean(*twins: ApplianceCRF) -> ApplianceCRF:
    means = {
        name: Forest.mean(forests)
        for name in ("score_trees", "watt_trees")
        if all(forests := [getattr(twin, name) for twin in twins])
    }
    return replace(
        twins[0],
        score_trees=means.get("score_trees"),
        watt_trees=means.get("watt_trees"),
        checks=tuple(len(twins) * check for check in twins[0].checks),
    )
