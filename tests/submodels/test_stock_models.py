from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hmmlearn.hmm import GaussianHMM
from nilmtk.disaggregate import CO, FHMMExact
from nilmtk.disaggregate.fhmm_exact import create_combined_hmm
from pandas.testing import assert_frame_equal

from nilmtk_mc import MCNILM
from nilmtk_mc.submodels import Selection, hmm
from tests.helpers import LOADS, fitted, home, predict, recording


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


def test_fhmm_starts_again_when_a_state_dies(monkeypatch):
    def one_level_far_off(*_):
        monkeypatch.undo()
        return np.array([0, 1e9])

    monkeypatch.setattr(hmm, "k_means", one_level_far_off)
    model = fitted(MCNILM({"sub_model": "fhmm"}), names=["heater"])
    assert predict(model, home())["heater"].max() == 2000


@pytest.mark.parametrize(("rows", "seed"), [(30, 0), (600, 1), (5000, 2)])
@pytest.mark.parametrize("name", LOADS)
def test_co_gives_nilmtks_watts(name, rows, seed):
    ours, stock = (
        fitted(MCNILM({"sub_model": choice, "seed": seed}), home(rows), names=[name])
        for choice in ("co", lambda: CO({}))
    )
    assert_frame_equal(predict(ours, home(seed=9)), predict(stock, home(seed=9)))


@pytest.mark.parametrize(("n_states", "seed"), [(1, 0), (2, 1), (2, 2), (3, 3)])
def test_hmms_are_trained_as_by_hmmlearn(n_states, seed):
    watts = home(2000, seed)["mains"].to_numpy(np.float32)
    ours = hmm.fit_hmm(watts, n_states, np.random.RandomState(seed))
    stock = GaussianHMM(n_states, "full", random_state=np.random.RandomState(seed))
    order = np.argsort(stock.fit(watts[:, None]).means_.ravel())
    np.testing.assert_allclose(ours["means"], stock.means_[order], rtol=1e-5)
    np.testing.assert_allclose(ours["moves"], stock.transmat_[order][:, order], atol=1e-5)


@pytest.mark.parametrize("n_states", [0, 2, 3])
def test_fhmm_decodes_as_nilmtk(n_states):
    choice = {"sub_model": "fhmm", "sub_model_params": {"num_of_states": n_states}}
    ours = Selection(choice).recipe("pump").build("pump", 0)
    ours.fit(recording(home()["mains"]), home()["pump"].to_numpy(np.float32), None)
    stock, test = FHMMExact({}), home(seed=1)[["mains"]]
    stock.individual = {
        name: SimpleNamespace(startprob_=own["start"], transmat_=own["moves"], means_=own["means"])
        for name, own in ours.export().items()
    }
    stock.model = create_combined_hmm(stock.individual)
    expected = pd.concat(stock.disaggregate_chunk([test[:100], test[100:]]))["pump"]
    watts = ours.predict(recording(test["mains"], [100, len(test) - 100]), False)
    assert watts.any() and watts.tolist() == expected.tolist()


@pytest.mark.parametrize("seed", [np.int64(3), 2**40])
@pytest.mark.parametrize(
    ("sub_model", "params"), [("co", {}), ("hart85", {"buffer_size": np.int64(9)})]
)
def test_stock_models_take_any_whole_number(sub_model, params, seed):
    model = MCNILM({"sub_model": sub_model, "sub_model_params": params, "seed": seed})
    assert predict(fitted(model, names=["heater"]), home())["heater"].max() > 1900
