"""Metrics of whether an appliance was seen to be on, which is at or above a threshold.

Each takes the true and the predicted watts of one appliance, on one index and without NaN.
"""

import numpy as np
import pandas as pd

LONGEST_PAUSE = pd.Timedelta(minutes=5)  # within one run of an appliance


def precision(truth: pd.Series, predicted: pd.Series, threshold: float) -> float:
    """The share of the samples predicted on that are on. NaN if none is predicted on."""
    return recall(predicted, truth, threshold)


def recall(truth: pd.Series, predicted: pd.Series, threshold: float) -> float:
    """The share of the samples that are on that are predicted on. NaN if none is on."""
    found = _on(predicted, threshold)[_on(truth, threshold)]
    return float(found.mean()) if len(found) else np.nan


def run_precision(truth: pd.Series, predicted: pd.Series, threshold: float) -> float:
    """The share of the predicted runs in which the appliance is on for at least half the time."""
    return run_recall(predicted, truth, threshold)


def run_recall(truth: pd.Series, predicted: pd.Series, threshold: float) -> float:
    """The share of the appliance's runs that are predicted on for at least half the time."""
    is_on = _on(truth, threshold)
    if not is_on.any():
        return np.nan
    runs = run_numbers(truth.index[is_on], period_of(truth.index))
    found = np.bincount(runs, _on(predicted, threshold)[is_on]) / np.bincount(runs)
    return float((found >= 0.5).mean())


def mae_missed(truth: pd.Series, predicted: pd.Series, threshold: float) -> float:
    """The part of MAE from samples that are on and predicted off."""
    return _part_of_mae(truth, predicted, _on(truth, threshold) & ~_on(predicted, threshold))


def mae_false_alarms(truth: pd.Series, predicted: pd.Series, threshold: float) -> float:
    """The part of MAE from samples that are off and predicted on."""
    return mae_missed(predicted, truth, threshold)


def mae_wrong_watts(truth: pd.Series, predicted: pd.Series, threshold: float) -> float:
    """The rest of MAE: from samples that are rightly predicted on, or rightly off."""
    return _part_of_mae(truth, predicted, _on(truth, threshold) == _on(predicted, threshold))


def run_numbers(times_on: pd.DatetimeIndex, period: pd.Timedelta) -> np.ndarray:
    """The run, from 0, to which each of the rising times at which an appliance is on belongs."""
    pauses = times_on[1:] - times_on[:-1] - period
    return np.r_[0, np.cumsum(pauses > LONGEST_PAUSE)][: len(times_on)]


def period_of(times: pd.DatetimeIndex) -> pd.Timedelta:
    """The shortest step between rising times that lie on a grid."""
    return (times[1:] - times[:-1]).min()


def _on(watts: pd.Series, threshold: float) -> np.ndarray:
    return np.asarray(watts) >= threshold


def _part_of_mae(truth: pd.Series, predicted: pd.Series, rows: np.ndarray) -> float:
    errors = np.abs(np.asarray(truth) - np.asarray(predicted))
    return float(errors[rows].sum(dtype=np.float64) / len(errors))
