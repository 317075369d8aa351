"""The paper's SVM baselines: each appliance's state from the mains reading alone."""

from typing import Annotated

import numpy as np
from pydantic import PositiveInt
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from experiments.baselines import complete_rows
from nilmtk_crf.base import ArrayDisaggregator
from nilmtk_crf.paper.quantisers import peak_bounds
from nilmtk_crf.recording import Recording
from nilmtk_crf.states import States
from nilmtk_crf.support.params import Params, one_of


class SVMParams(Params):
    kernel: Annotated[str, one_of("rbf", "linear", "sigmoid")] = "rbf"
    max_rows: PositiveInt = 3000


class SVM(ArrayDisaggregator):
    """C = 1 and gamma = 1, as in the paper. It sees a random `max_rows` of the training rows."""

    PARAMS = (SVMParams,)

    def _configure(self) -> None:
        self.MODEL_NAME = f"SVM ({self.params['kernel']})"

    def _fit(self, mains: Recording, watts: np.ndarray) -> None:
        mains, watts = complete_rows(mains, watts)
        rows = np.random.default_rng(self.params["seed"]).permutation(len(mains))
        rows = rows[: self.params["max_rows"]]
        self.states_ = [States.measure(column, peak_bounds(column)) for column in watts.T]
        self.classifiers_ = [
            self._classifier(np.rint(mains.signals[rows]), states.label(column))
            for states, column in zip(self.states_, watts[rows].T, strict=True)
        ]

    def _classifier(self, readings: np.ndarray, labels: np.ndarray) -> BaseEstimator:
        if labels.min() == labels.max():  # SVC refuses a single class
            return DummyClassifier().fit(readings, labels)
        svc = SVC(kernel=self.params["kernel"], C=1, gamma=1)
        return make_pipeline(StandardScaler(), svc).fit(readings, labels)

    def _predict(self, mains: Recording, unbiased: bool) -> np.ndarray:
        readings, which = np.unique(np.rint(mains.signals), axis=0, return_inverse=True)
        watts = [
            (states.means if unbiased else states.levels)[classifier.predict(readings)]
            for states, classifier in zip(self.states_, self.classifiers_, strict=True)
        ]
        return np.column_stack(watts)[which.ravel()]
