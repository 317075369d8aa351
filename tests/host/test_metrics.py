import nilmtk.api
import nilmtk.losses
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

from nilmtk_crf import register_f1, total_accuracy


def test_metrics():
    truth = pd.Series([0, 2500, 2500, 1500], name="kettle")
    guess = pd.Series([2100, 2600, 1000, 1500], name="kettle")
    assert nilmtk.api.f1(truth, guess) == f1_score(truth >= 2000, guess >= 2000) == 0.5
    assert nilmtk.api.sae(truth, guess) == pytest.approx(700 / 6500)
    assert nilmtk.api.state_accuracy(truth, guess) == 0.5
    assert np.isnan([nilmtk.api.f1(truth * 0, guess), nilmtk.api.sae(truth * 0 + 4, guess)]).all()
    for name in ("kettle 2", ("kettle", 2)):
        assert nilmtk.api.f1(truth.rename(name), guess) == 0.5

    register_f1("f1_at_900", {"kettle": 900})
    assert nilmtk.api.f1_at_900(truth, guess) == pytest.approx(f1_score(truth >= 900, guess >= 900))
    with pytest.raises(ValueError, match="already means something"):
        register_f1("f1score", {})
    assert nilmtk.api.f1score is nilmtk.losses.f1score


@pytest.mark.parametrize("name", ["sae", "f1", "state_accuracy"])
def test_rows_without_a_true_reading_are_not_scored(name):
    truth = pd.Series([0, 100, 100, np.nan, np.nan], name="fridge")
    guess = pd.Series([0, 100, 0, 100, 100], name="fridge")
    expected = {"sae": 1 / 2, "f1": 2 / 3, "state_accuracy": 2 / 3}[name]
    assert getattr(nilmtk.api, name)(truth, guess) == pytest.approx(expected)
    assert total_accuracy(truth.to_frame(), guess.to_frame()) == pytest.approx(2 / 3)


def test_bad_thresholds_and_states_are_refused():
    with pytest.raises(ValueError, match="threshold of 'kettle'"):
        register_f1("f1_of_text", {"kettle": "900"})
    table = pd.DataFrame({"a": [0, 50]})
    with pytest.raises(ValueError, match="states of 'a' must be rising"):
        total_accuracy(table, table, {"a": [100, 15]})


def test_total_accuracy_needs_every_appliance_right():
    truth = pd.DataFrame({"a": [0, 15, 16, 200], "b": [0, 0, 50, 50]})
    guess = pd.DataFrame({"a": [15, 16, 100, 101], "b": [9, 0, 0, 10]})
    assert total_accuracy(truth, guess, {"a": [15, 100]}) == 0.5
