import numpy as np
import pytest
from hmmlearn.hmm import GaussianHMM
from nilmtk.disaggregate import CO, FHMMExact
from pandas.testing import assert_frame_equal

from nilmtk_mc import MCNILM
from tests.helpers import LOADS, fitted, home, predict


def error(model, table):
    return (predict(model, table) - table[model.appliances_]).abs().mean().mean()


@pytest.mark.parametrize("sub_model", ["co", "fhmm"])
def test_chains_of_stock_models_beat_lone_ones(sub_model):
    lone = fitted(MCNILM({"sub_model": sub_model, "max_length": 1}), home(5000), names=list(LOADS))
    chained = fitted(MCNILM({"sub_model": sub_model}), home(5000), names=list(LOADS))
    assert error(chained, home(seed=1)) < 0.6 * error(lone, home(seed=1))
    assert chained.gains_.loc["heater", "cooler"] > 0


@pytest.mark.parametrize(("name", "cls"), [("co", CO), ("fhmm", FHMMExact)])
def test_stock_classes_and_factories_work_like_their_names(name, cls):
    outputs = [
        predict(fitted(MCNILM({"sub_model": choice, "max_length": 1})), home(seed=1))
        for choice in (name, cls, lambda: cls({}))
    ]
    assert_frame_equal(outputs[0], outputs[1])
    assert (outputs[2]["heater"] - home(seed=1)["heater"]).abs().mean() < 100  # not always on


def test_fhmm_rules_out_no_state_or_move_that_training_happened_to_lack():
    table = home(400).assign(heater=np.repeat([2000.0, 0.0], 200)).eval("mains = heater + 80")
    model = fitted(MCNILM({"sub_model": "fhmm"}), table, names=["heater"])
    test = home(4).assign(mains=[80, 2080, 80, 2080])
    assert predict(model, test)["heater"].tolist() == [0, 2000, 0, 2000]


def test_fhmm_starts_again_when_a_state_dies_in_the_last_iteration(monkeypatch):
    fit = GaussianHMM.fit

    def fit_badly_once(self, watts):
        fit(self, watts).means_[0] = np.nan
        monkeypatch.undo()

    monkeypatch.setattr(GaussianHMM, "fit", fit_badly_once)
    model = fitted(MCNILM({"sub_model": "fhmm"}), names=["heater"])
    assert predict(model, home())["heater"].max() == 2000


@pytest.mark.parametrize("seed", [np.int64(3), 2**40])
@pytest.mark.parametrize(
    ("sub_model", "params"), [("co", {}), ("hart85", {"buffer_size": np.int64(9)})]
)
def test_stock_models_take_any_whole_number(sub_model, params, seed):
    model = MCNILM({"sub_model": sub_model, "sub_model_params": params, "seed": seed})
    assert predict(fitted(model, names=["heater"]), home())["heater"].max() > 1900
