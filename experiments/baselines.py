"""Two yardsticks for the CRF: predicting nothing, and its features without its chain."""

import numpy as np

from nilmtk_crf.host.base import ArrayDisaggregator
from nilmtk_crf.recording import Recording


class AlwaysOff(ArrayDisaggregator):
    def _configure(self) -> None:
        self.MODEL_NAME = "Always off"

    def _fit(self, mains: Recording, watts: np.ndarray) -> None:
        pass

    def _predict(self, mains: Recording, unbiased: bool) -> np.ndarray:
        return np.zeros((len(mains), len(self.appliances_)), np.float32)


class StateClassifiers(AlwaysOff):
    pass
