"""Cross-validation over contiguous folds, with each fold's predictions kept on disk."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from experiments.crf_paper.majority import Majority
from experiments.crf_paper.sparse_hmm import SparseHMM
from experiments.crf_paper.svm import SVM
from experiments.tasks import mains_frames, training_frames
from nilmtk_crf import LinearChainCRFDisaggregator, total_accuracy
from nilmtk_crf.base import ArrayDisaggregator
from nilmtk_crf.host.metrics import right_states
from nilmtk_crf.support import saving
from nilmtk_crf.support.progress import progress_bar

N_FOLDS = 10


@dataclass(frozen=True)
class Method:
    title: str
    model: Callable[[dict[str, Any]], ArrayDisaggregator]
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
    """Every row's watts, from a model trained on the other folds.

    Folds are contiguous, because a shuffled sequence's neighbours would give it away.
    """
    params = METHODS[method].params | params
    inputs = [table.index.asi8, list(table), table.to_numpy(), appliances, params, N_FOLDS]
    stem = saving.digest(inputs)[:16]
    folds = np.array_split(np.arange(len(table)), N_FOLDS)
    predictions = []
    for number, rows in enumerate(progress_bar(iterable=folds, desc=METHODS[method].title)):
        path = cache / method / f"{stem}-{number}.zip"
        if not path.exists():
            model = METHODS[method].model(params)
            model.partial_fit(*training_frames(table.drop(table.index[rows]), appliances))
            (watts,) = model.disaggregate_chunk(mains_frames(table.iloc[rows]))
            saving.write_tree(path, watts[appliances].to_numpy())
        predictions.append(saving.read_tree(path))
    return pd.DataFrame(np.concatenate(predictions), table.index, appliances)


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
