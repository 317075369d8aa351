"""Test scores with each stretch of days left out in turn, and the intervals that follow."""

import numpy as np

from nilmtk_crf.host import metrics
from nilmtk_mc.experiment.intervals import MOST_BLOCKS, _estimate
from nilmtk_mc.experiment.tables import Cell, cell

STATEMENT = (
    f"Brackets are 95% intervals, from a jackknife over {MOST_BLOCKS} stretches of the test set "
    "and from the seeds, if there are several. Differences are paired."
)


def scores_of(
    truth: np.ndarray, predicted: np.ndarray, metric: str = "mae", on_watts: float = 0
) -> np.ndarray:
    """One appliance's MAE, SAE or F1 on all its labelled rows, then without each stretch."""
    labelled = ~np.isnan(truth)
    truth, predicted = truth[labelled], predicted[labelled]
    stretch = np.arange(len(truth)) * MOST_BLOCKS // len(truth)

    def sums(term: np.ndarray) -> np.ndarray:
        own = np.bincount(stretch, term, MOST_BLOCKS)
        return own.sum() - np.r_[0, own]

    if metric == "mae":
        return sums(np.abs(predicted - truth)) / sums(np.ones(len(truth)))
    if metric == "sae":
        return metrics.sae_of_sums(sums(truth), sums(predicted))
    is_on, seems_on = truth >= on_watts, predicted >= on_watts
    return 1 - metrics.f1_loss(sums(is_on & seems_on), sums(is_on != seems_on))


def estimate(scores: np.ndarray) -> tuple[float, float, float]:
    """The mean and its interval, from such scores, or from a row of them for each seed."""
    return _estimate(np.atleast_2d(scores)[None], by_building=False)


def cell_of(scores: np.ndarray) -> Cell:
    return cell(*estimate(scores))
