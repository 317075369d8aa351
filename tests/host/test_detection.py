import nilmtk.api
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import precision_score, recall_score

import nilmtk_crf  # noqa: F401  (adds the metrics to NILMTK's)
from nilmtk_mc.experiment.scores import metrics_of


def fridge(watts, period="1min"):
    index = pd.date_range("2024-01-01", periods=len(watts), freq=period, tz="Europe/Paris")
    return pd.Series(watts, index, float, "fridge")


@given(st.integers(0, 10**6))
def test_samples_are_counted_as_sklearn_does_and_the_parts_add_up_to_mae(seed):
    truth, predicted = map(fridge, np.random.default_rng(seed).choice([0, 20, 50, 90], (2, 60)))
    on = truth >= 50, predicted >= 50
    assert nilmtk.api.precision(truth, predicted) == pytest.approx(precision_score(*on))
    assert nilmtk.api.recall(truth, predicted) == pytest.approx(recall_score(*on))
    parts = nilmtk.api.mae_missed, nilmtk.api.mae_false_alarms, nilmtk.api.mae_wrong_watts
    assert sum(part(truth, predicted) for part in parts) == pytest.approx(
        nilmtk.api.mae(truth, predicted)
    )


def test_each_error_goes_to_its_part_and_unread_rows_to_none():
    truth, predicted = fridge([100, 0, 100, 0, np.nan]), fridge([0, 60, 120, 0, 500])
    assert nilmtk.api.mae_missed(truth, predicted) == 25
    assert nilmtk.api.mae_false_alarms(truth, predicted) == 15
    assert nilmtk.api.mae_wrong_watts(truth, predicted) == 5
    assert (
        metrics_of(["mae_false_alarms"], {"fridge": 70})["mae_false_alarms"](truth, predicted) == 0
    )


def test_runs_by_hand():
    truth = fridge([100 * (mark == "#") for mark in "##..##......####......##.......#......"])
    found = fridge([100 * (mark == "#") for mark in "##.............#......##......####...."])
    assert nilmtk.api.run_recall(truth, found) == 3 / 4
    assert nilmtk.api.run_precision(truth, found) == 3 / 4
    assert nilmtk.api.run_precision(truth, truth + 100) == 0
    assert np.isnan(nilmtk.api.run_precision(truth, truth * 0))
    assert nilmtk.api.run_recall(fridge([99, 99, 99], "1h"), fridge([99, 99, 0], "1h")) == 1


def test_errors_cancel_within_a_day_but_not_between_days():
    truth = fridge([500] * 4, "12h")
    assert nilmtk.api.daily_energy_error(truth, truth + np.array([100, -100, 0, 0])) == 0
    error = nilmtk.api.daily_energy_error(truth, truth + np.array([100, 100, -100, -100]))
    assert error == pytest.approx(2.4)
