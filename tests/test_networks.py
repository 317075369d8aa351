import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nilmtk_mc import MCNILM
from nilmtk_mc.networks import graphs
from nilmtk_mc.networks.layouts import NO_ROW, DayImages, Windows
from nilmtk_mc.networks.training import validation_rows
from tests.helpers import NETWORKS, fitted, home, predict, recording

needs_keras = pytest.mark.skipif(not find_spec("keras"), reason="needs the extra 'networks'")
run_lengths = st.lists(st.integers(1, 60), min_size=1, max_size=5)


@given(lengths=run_lengths, length=st.integers(2, 30), whole=st.booleans())
def test_windows_stay_in_their_run_and_cover_every_row(lengths, length, whole):
    layout = Windows(recording(np.zeros(sum(lengths)), lengths), length, None if whole else 1)
    inputs, targets = layout.rows(np.asarray(layout.covering))
    run_of = np.repeat(np.arange(len(lengths)), lengths)
    assert (run_of[inputs] == run_of[inputs[:, :1]]).all()
    assert set(targets.ravel()) - {NO_ROW} == set(range(sum(lengths)))


@given(lengths=run_lengths, period=st.sampled_from([7.0, 900.0, 3600.0]), split=st.booleans())
def test_day_images_predict_each_row_once_and_keep_buildings_apart(lengths, period, split):
    buildings = np.arange(len(lengths)) * split
    layout = DayImages(recording(np.zeros(sum(lengths)), lengths, period, buildings))
    inputs, targets = layout.rows(layout.covering)
    assert sorted(targets[targets != NO_ROW]) == list(range(sum(lengths)))
    building_of = np.repeat(buildings, lengths)
    assert all(len(set(building_of[tile[tile != NO_ROW]])) == 1 for tile in inputs)


def test_hourly_data_folds_into_the_papers_image():
    layout = DayImages(recording(np.zeros(112 * 24), period=3600.0))
    assert layout.rows(layout.covering)[0].tolist() == [np.arange(2688).reshape(112, 24).tolist()]


def test_validation_is_contiguous_and_has_the_appliance_at_work():
    watts = np.zeros(700)
    watts[:500:50] = 1000
    rows = np.flatnonzero(validation_rows(watts))
    assert np.ptp(rows) + 1 == len(rows) == 100
    assert watts[rows].any()


@needs_keras
@pytest.mark.parametrize(("name", "before", "after"), [("gru", 2, 0), ("seq2point", 15, 14)])
def test_an_impulse_is_seen_from_the_right_rows(name, before, after):
    cls, params = NETWORKS[name]
    model = fitted(cls(params), home().assign(heater=lambda t: t["mains"]), names=["heater"])
    steady = home(100).assign(mains=900.0)
    struck = steady.copy()
    struck.loc[struck.index[50], "mains"] = 9000
    moved = np.flatnonzero(predict(model, struck)["heater"] != predict(model, steady)["heater"])
    assert (moved.min(), moved.max()) == (50 - after, 50 + before)


@needs_keras
@pytest.mark.parametrize("name", NETWORKS)
def test_each_network_learns(name):
    cls, params = NETWORKS[name]
    longer = {"n_epochs": 150 if name == "treecnn" else 12, "learning_rate": 0.005}
    model = fitted(cls(params | longer), home(3000), names=["heater"])
    test = home(2000, seed=1)
    assert (predict(model, test)["heater"] - test["heater"]).abs().mean() < test[
        "heater"
    ].mean() / 2


@needs_keras
@pytest.mark.parametrize("warm_start", [True, False])
def test_chained_networks_start_from_the_lone_one_unless_told_not_to(warm_start):
    params = NETWORKS["dae"][1] | {"learning_rate": 1e-9, "warm_start": warm_start}
    model = fitted(MCNILM({"sub_model": "dae", "sub_model_params": params}))
    pool = model._pool(recording(home()["mains"]), home()[["cooler", "heater"]].to_numpy())
    pool.train([((), 0), ((1,), 0)])
    lone, chained = (sub.model.networks_[0].weights[0] for sub in pool.models.values())
    assert np.allclose(lone, chained, atol=1e-6) == warm_start


def test_without_keras_the_error_names_the_extra(monkeypatch):
    monkeypatch.setattr(graphs, "find_spec", lambda name: None)
    with pytest.raises(ImportError, match=r"\[networks\]"):
        MCNILM({"sub_model": "gru"})


def test_tensorflow_is_not_loaded_by_the_other_models():
    code = (
        "import sys, nilmtk_crf; assert 'nilmtk_mc' not in sys.modules;"
        "from tests.helpers import fitted, make; fitted(make('mc-crf'));"
        "assert not {'keras', 'tensorflow'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
