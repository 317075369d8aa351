"""The paper's methods, its ten-fold cross-validation and its accuracies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from experiments.crf_paper.majority import Majority
from experiments.crf_paper.sparse_hmm import SparseHMM
from experiments.crf_paper.svm import SVM
from experiments.in_memory import building_of, run_on
from nilmtk_crf import LinearChainCRFDisaggregator, total_accuracy
from nilmtk_crf.base import ArrayDisaggregator
from nilmtk_crf.host.metrics import right_states

N_FOLDS = 10


@dataclass(frozen=True)
class Method:
    title: str
    model: type[ArrayDisaggregator]
    params: dict[str, Any]
    joint: bool = False  # whether one appliance's prediction depends on which others are chosen


METHODS = {
    "paper": Method("paper preset", LinearChainCRFDisaggregator, {"preset": "paper"}, joint=True),
    "default": Method("default preset", LinearChainCRFDisaggregator, {}),
    "majority": Method("majority", Majority, {}),
    "hmm": Method("sparse HMM", SparseHMM, {}, joint=True),
    "rbf": Method("SVM rbf", SVM, {"kernel": "rbf"}),
    "linear": Method("SVM linear", SVM, {"kernel": "linear"}),
    "sigmoid": Method("SVM sigmoid", SVM, {"kernel": "sigmoid"}),
}


def cross_predict(
    method: str, table: pd.DataFrame, appliances: list[str], cache: Path, **params: Any
) -> pd.DataFrame:
    """Every row's watts, from a model trained on the other blocks of time."""
    own = METHODS[method]
    methods = {own.title: {"model": own.model} | own.params | params}
    run = run_on([building_of(table, appliances)], [], cache, methods=methods, folds=N_FOLDS)
    return run.pred_overall[own.title]


def accuracies(
    truth: pd.DataFrame, predicted: pd.DataFrame, states: Mapping[Any, Sequence[float]]
) -> dict[str, float]:
    """In per cent, over the appliances that are predicted. On is any state but the first."""
    truth = truth[predicted.columns]
    on_off = {name: bounds[:1] for name, bounds in states.items()}

    def pooled(bounds: Mapping[Any, Sequence[float]]) -> float:
        return float(np.mean([right_states(truth[n], predicted[n], bounds) for n in truth]))

    return {
        "Acc": 100 * pooled(states),
        "on/off": 100 * pooled(on_off),
        "TAcc": 100 * total_accuracy(truth, predicted, states),
    }


def on_duration_accuracy(truth: pd.Series, predicted: pd.Series, bounds: Sequence[float]) -> float:
    """The per cent of truly-on samples that are predicted on. NaN if there are none."""
    return 100 * float((predicted > bounds[0])[truth > bounds[0]].mean())
