"""Metrics that NILMTK lacks. Each takes the true and the predicted watts of one appliance.

Rows without a true reading, which API keeps if 'DROP_ALL_NANS' is off, are not scored.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import nilmtk.api
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from nilmtk_crf.host import detection
from nilmtk_crf.states import are_bounds
from nilmtk_crf.support.params import is_number

Metric = Callable[[pd.Series, pd.Series], float]
ThresholdMetric = Callable[[pd.Series, pd.Series, float], float]
Bounds = Mapping[Hashable, Sequence[float]]

# Table 1 of Ma et al. (2021), under the names that NILM Metadata gives those appliances.
ON_WATTS: dict[Hashable, float] = {
    "air conditioner": 1000,
    "dish washer": 10,
    "dryer": 20,
    "fridge": 50,
    "fridge freezer": 50,
    "kettle": 2000,
    "microwave": 200,
    "spin dryer": 20,
    "tumble dryer": 20,
    "washer dryer": 20,
    "washing machine": 20,
}
OTHER_ON_WATTS = 10.0  # what NILMTK's f1score uses for everything

_registered: set[str] = set()


def on_threshold(appliance: Hashable, on_watts: Mapping[Hashable, float] | None = None) -> float:
    """Watts from which an appliance is on. `("fridge", 2)` and `"fridge 2"` are fridges."""
    thresholds = {**ON_WATTS, **(on_watts or {})}
    kind = appliance[0] if isinstance(appliance, tuple) and appliance else appliance
    kind = kind.rstrip("0123456789").rstrip() if isinstance(kind, str) else kind
    return thresholds.get(appliance, thresholds.get(kind, OTHER_ON_WATTS))


def f1_loss(hits: Any, mistakes: Any) -> Any:
    """1 - F1, from counts of samples or from arrays of such counts."""
    return mistakes / np.maximum(2 * hits + mistakes, 1)


def sae_of_sums(truth: Any, predicted: Any) -> Any:
    return np.abs(predicted - truth) / np.maximum(truth, 1)


def on_f1(truth: ArrayLike, predicted: ArrayLike, threshold: float) -> float:
    """F1 of being at or above the threshold. NaN if the appliance is never on."""
    is_on, seems_on = (watts >= threshold for watts in _scored(truth, predicted))
    if not is_on.any():
        return np.nan
    return float(1 - f1_loss((is_on & seems_on).sum(), (is_on != seems_on).sum()))


def sae(truth: ArrayLike, predicted: ArrayLike) -> float:
    """The error in total energy, as a share of it. NaN if the appliance is never on."""
    true_watts, predicted_watts = _scored(truth, predicted)
    total = true_watts.sum(dtype=np.float64)
    # A kettle of 1,500 W is below its F1 threshold, yet its energy is worth scoring.
    if not (true_watts >= OTHER_ON_WATTS).any() or total <= 0:
        return np.nan
    return float(sae_of_sums(total, predicted_watts.sum(dtype=np.float64)))


def daily_energy_error(truth: pd.Series, predicted: pd.Series) -> float:
    """The mean absolute error in a calendar day's kWh. Part of a day counts as that part."""
    errors = (predicted - truth).dropna().astype(float)
    by_day = errors.groupby(errors.index.normalize()).sum()
    return float(by_day.abs().sum() / len(errors) * 24 / 1000) if len(errors) else np.nan


def on_accuracy(truth: pd.Series, predicted: pd.Series, threshold: float) -> float:
    """The share of samples that are rightly predicted on or off."""
    return float(np.mean((np.asarray(truth) >= threshold) == (np.asarray(predicted) >= threshold)))


def _scored(truth: ArrayLike, predicted: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    known = ~np.isnan(np.asarray(truth))
    return np.asarray(truth)[known], np.asarray(predicted)[known]


THRESHOLD_METRICS: dict[str, ThresholdMetric] = {
    "f1": on_f1,
    "state_accuracy": on_accuracy,
    "precision": detection.precision,
    "recall": detection.recall,
    "run_precision": detection.run_precision,
    "run_recall": detection.run_recall,
    "mae_missed": detection.mae_missed,
    "mae_false_alarms": detection.mae_false_alarms,
    "mae_wrong_watts": detection.mae_wrong_watts,
}


def with_thresholds(
    metric: ThresholdMetric, on_watts: Mapping[Hashable, float] | None = None
) -> Metric:
    """The metric at these thresholds, and at the defaults for the other appliances."""

    def score(truth: pd.Series, predicted: pd.Series) -> float:
        if truth.hasnans:
            known = truth.notna().to_numpy()
            truth, predicted = truth[known], predicted[known]
        return (
            metric(truth, predicted, on_threshold(truth.name, on_watts)) if len(truth) else np.nan
        )

    return score


def right_states(truth: pd.Series, predicted: pd.Series, states: Bounds | None) -> np.ndarray:
    """Where both fall in the same state. An appliance without `states` is just on or off."""
    if states and truth.name in states:
        if not are_bounds(given := states[truth.name]):
            raise ValueError(f"The states of {truth.name!r} must be rising watts, not {given!r}.")
        bounds = np.asarray(given)
        return np.searchsorted(bounds, truth) == np.searchsorted(bounds, predicted)
    threshold = on_threshold(truth.name)
    return (np.asarray(truth) >= threshold) == (np.asarray(predicted) >= threshold)


def state_accuracy_metric(states: Bounds | None = None) -> Metric:
    """The share of samples in the right state; `states` as in the CRF's parameter."""
    return lambda truth, predicted: _share(right_states(truth, predicted, states), truth.notna())


def total_accuracy(
    truth: pd.DataFrame, predicted: pd.DataFrame, states: Bounds | None = None
) -> float:
    """TAcc of He et al. (2019): the share of samples at which every appliance's state is right.

    `truth` and `predicted` have a column of watts for each appliance. `states` gives, by appliance,
    the highest watts of each state but the last. Other appliances are just on or off.

    >>> import pandas as pd
    >>> total_accuracy(pd.DataFrame({"fridge": [0, 90]}), pd.DataFrame({"fridge": [0, 10]}))
    0.5
    """
    right = [right_states(truth[name], predicted[name], states) for name in truth.columns]
    return _share(np.all(right, axis=0), truth.notna().all(axis=1))


def _share(right: ArrayLike, known: pd.Series) -> float:
    return float(np.asarray(right)[known].mean()) if known.any() else np.nan


def register_metric(name: str, metric: Metric) -> None:
    """Let experiment dicts ask for `metric` by name. NILMTK's own names are refused."""
    if hasattr(nilmtk.api, name) and name not in _registered:
        raise ValueError(f"{name!r} already means something in NILMTK. Choose another name.")
    setattr(nilmtk.api, name, metric)  # API looks metrics up among its module's globals
    _registered.add(name)


def register_f1(name: str, on_watts: Mapping[Hashable, float]) -> None:
    """Add an F1 with other thresholds to the metrics that experiment dicts can name.

    `name` is what an experiment lists under "metrics". `on_watts` gives, by appliance, the watts
    from which it is on. Other appliances keep their default thresholds.

    >>> register_f1("f1_small_kettle", {"kettle": 1000})
    """
    for appliance, watts in on_watts.items():
        if not is_number(watts) or watts <= 0:
            raise ValueError(f"The threshold of {appliance!r} must be above 0 W, not {watts!r}.")
    register_metric(name, with_thresholds(on_f1, dict(on_watts)))


def register_state_accuracy(name: str, states: Bounds) -> None:
    """Add an accuracy over these states to the metrics that experiment dicts can name.

    `name` is what an experiment lists under "metrics". `states` gives, by appliance, the highest
    watts of each state but the last. Other appliances are just on or off.

    >>> register_state_accuracy("fridge_states", {"fridge": [50, 300]})
    """
    register_metric(name, state_accuracy_metric(dict(states)))


def register_defaults() -> None:
    defaults: dict[str, Metric] = {"sae": sae, "daily_energy_error": daily_energy_error}
    defaults |= {name: with_thresholds(metric) for name, metric in THRESHOLD_METRICS.items()}
    for name, metric in defaults.items():
        if not hasattr(nilmtk.api, name):
            register_metric(name, metric)
