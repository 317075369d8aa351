"""The baseline that ignores mains: every appliance is always in its commonest state."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from experiments.baselines import complete_rows
from nilmtk_crf.base import COMMON_PARAMS, ArrayDisaggregator
from nilmtk_crf.paper.labels import STATES_PARAM, JointLabels
from nilmtk_crf.recording import Recording
from nilmtk_crf.support.params import Param


class Majority(ArrayDisaggregator):
    def _declared_params(self, given: Any) -> Mapping[str, Param]:
        return COMMON_PARAMS | {"states": STATES_PARAM}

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
