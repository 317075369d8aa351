"""The baseline that ignores mains: every appliance is always in its commonest state."""

import numpy as np

from experiments.baselines import complete_rows
from nilmtk_crf.base import ArrayDisaggregator
from nilmtk_crf.paper.labels import JointLabels, StateRules
from nilmtk_crf.recording import Recording
from nilmtk_crf.support.params import Params


class MajorityParams(Params):
    states: StateRules | None = None


class Majority(ArrayDisaggregator):
    PARAMS = (MajorityParams,)

    def _configure(self) -> None:
        self.MODEL_NAME = "Majority"

    def _fit(self, mains: Recording, watts: np.ndarray) -> None:
        mains, watts = complete_rows(mains, watts)
        labels, _ = JointLabels.learn(watts, self.appliances_, self.params["states"])
        self.levels_ = [
            states.levels[np.bincount(states.label(column)).argmax()]
            for states, column in zip(labels.states, watts.T, strict=True)
        ]

    def _predict(self, mains: Recording, unbiased: bool) -> np.ndarray:
        return np.tile(self.levels_, (len(mains), 1))
