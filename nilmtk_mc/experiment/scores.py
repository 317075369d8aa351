"""What was predicted in each test building, and its scores."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import nilmtk.api
import numpy as np
import pandas as pd

from nilmtk_crf.host.metrics import THRESHOLD_METRICS, Metric, with_thresholds
from nilmtk_crf.support.quiet import quiet

ALWAYS_OFF = "Always off"
COLUMNS = ["dataset", "building", "method", "appliance", "metric", "value", "seed", "fold"]

SHARES = {"f1", "f1score", "state_accuracy", "precision", "recall", "run_precision", "run_recall"}
IN_WATTS = {"mae", "rmse", "mae_missed", "mae_false_alarms", "mae_wrong_watts"}
HIGHER_IS_BETTER = SHARES | {"r2score"}
LOWER_IS_BETTER = IN_WATTS | {"sae", "nde", "nep", "relative_error", "daily_energy_error"}
UNITS = dict.fromkeys(IN_WATTS, "W") | {"daily_energy_error": "kWh"}


class Tested(NamedTuple):
    """What happened in one test building with one seed. All but `energy` share one index."""

    truth: pd.DataFrame  # a column for each metered appliance, NaN where its plug has no reading
    predictions: dict[Any, pd.DataFrame]  # by method, with a column for every appliance
    energy: pd.DataFrame  # kWh, as `energy_table` gives them
    mains: pd.Series
    folds: pd.Series  # the fold that predicted each row


BySeed = Mapping[int, Mapping[tuple[Hashable, int], Tested]]


def metrics_of(names: Sequence[str], on_watts: Mapping[Hashable, float]) -> dict[str, Metric]:
    return {
        name: with_thresholds(THRESHOLD_METRICS[name], on_watts)
        if on_watts and name in THRESHOLD_METRICS
        else getattr(nilmtk.api, name)
        for name in names
    }


def with_always_off(tested: Tested) -> dict[Any, pd.DataFrame]:
    """The predictions, followed by the baseline that every method must beat."""
    predictions = dict(tested.predictions)
    zeros = pd.DataFrame(np.float32(0), tested.truth.index, tested.truth.columns)
    baseline = predictions.pop(ALWAYS_OFF, zeros)
    return predictions | {ALWAYS_OFF: baseline}


def tidy_scores(by_seed: BySeed, metrics: Mapping[str, Metric]) -> pd.DataFrame:
    """One row for each score of each fold and seed."""
    with quiet():  # NILMTK's metrics warn of a plug that is never on
        rows = [
            (*building, *score, seed, fold)
            for seed, buildings in by_seed.items()
            for building, tested in buildings.items()
            for fold in tested.folds.unique()
            for score in _scores(tested, (tested.folds == fold).to_numpy(), metrics)
        ]
    return pd.DataFrame(rows, columns=COLUMNS).astype({"value": float})


def on_rows(watts: pd.DataFrame, rows: np.ndarray, truth: pd.Series) -> pd.Series:
    """The predictions that go with `truth`, which is those rows of one appliance."""
    return pd.Series(watts[truth.name].to_numpy()[rows], truth.index, name=truth.name, copy=False)


def _scores(
    tested: Tested, within: np.ndarray, metrics: Mapping[str, Metric]
) -> Iterator[tuple[Any, str, str, float]]:
    metered = {name: within & watts.notna().to_numpy() for name, watts in tested.truth.items()}
    truths = {name: tested.truth[name][rows] for name, rows in metered.items() if rows.any()}
    predictions = with_always_off(tested)
    for metric, score in metrics.items():
        for method, watts in predictions.items():
            for name, truth in truths.items():
                yield method, name, metric, score(truth, on_rows(watts, metered[name], truth))
