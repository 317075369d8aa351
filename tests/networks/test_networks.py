import os
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from experiments.mc_paper.generality import by_default
from experiments.mc_paper.links import Links
from nilmtk_crf.support import keras_models
from nilmtk_mc import DAE, MCNILM
from nilmtk_mc.networks import sampling
from nilmtk_mc.networks.layouts import NO_ROW, DayImages, Windows
from nilmtk_mc.networks.training import Examples, validation_rows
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


@pytest.mark.parametrize("target", [None, 4])
def test_drawn_windows_favour_the_appliance_and_their_weights_make_up_for_it(target):
    rng = np.random.default_rng(0)
    watts = np.where(np.arange(2000) % 500 < 20, 2000.0, 0)
    mains = recording(watts + rng.exponential(200, 2000), [1200, 800])
    watts[700:900] = np.nan
    layout = Windows(mains, 5, target)
    chances = sampling.chances_of(layout, mains.mains, watts)
    drawn, weights = sampling.draw(layout, chances, 200_000, rng)
    assert (watts[drawn] > 0).mean() > 1 / 3
    assert not np.isin(drawn, range(710, 890)).any()
    usable = np.flatnonzero(chances)
    assert set(np.flatnonzero(~np.isnan(watts))) <= set(usable)
    for values in (np.ones(2000), mains.mains):
        assert (weights * values[drawn]).mean() == pytest.approx(values[usable].mean(), rel=0.01)


@needs_keras
def test_short_epochs_learn_an_appliance_that_is_rarely_on():
    table = home(20_000).assign(rare=np.where(np.arange(20_000) % 500 < 3, 6000.0, 0))
    table["mains"] += table["rare"]
    short = {"n_epochs": 6, "windows_per_epoch": 1024, "batch_size": 32, "learning_rate": 0.005}
    model = fitted(DAE(NETWORKS["dae"][1] | short), table, names=["rare"])
    assert (predict(model, table)["rare"] - table["rare"]).abs().mean() < table["rare"].mean() / 2


@needs_keras
@pytest.mark.parametrize("warm_start", [True, False])
def test_the_papers_tables_train_lone_and_chained_networks_alike(warm_start, tmp_path, monkeypatch):
    params = NETWORKS["dae"][1] | {"n_epochs": 5, "warm_start": warm_start}
    train = recording(home()["mains"]), home()[["heater", "pump"]].to_numpy(np.float32)
    links = Links("dae", params, ["heater", "pump"], train, 0, tmp_path)
    links.train([((), 0), ((1,), 0)])
    epochs = [link.model.networks_[0].epochs for link in links.models.values()]
    assert epochs == [1, 1] if warm_start else min(epochs) > 1
    watts = links.models[(), 0].predict(train[0], False)
    assert (links.models[(1,), 0].predict(train[0], False) != watts).any()
    monkeypatch.delattr(Examples, "predict")  # the cache has this prediction
    assert (links.models[(), 0].predict(train[0], False) == watts).all()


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
    error = (predict(model, test)["heater"] - test["heater"]).abs().mean()
    assert error < test["heater"].mean() / 2


@needs_keras
@pytest.mark.parametrize("name", NETWORKS)
def test_the_users_keras_settings_change_nothing(name):
    cls, params = NETWORKS[name]
    expected = predict(fitted(cls(params), names=["heater"]), home())
    config = sys.modules["keras"].config
    keras_models.idle_models.cache_clear()
    config.set_image_data_format("channels_first")
    config.set_dtype_policy("mixed_float16")
    try:
        watts = predict(fitted(cls(params), names=["heater"]), home())
    finally:
        config.set_image_data_format("channels_last")
        config.set_dtype_policy("float32")
    np.testing.assert_allclose(watts, expected, rtol=0.01, atol=1)


@needs_keras
def test_a_network_that_overflows_is_an_error_not_zeros():
    with pytest.raises(ValueError, match="Lower 'learning_rate'"):
        fitted(DAE(NETWORKS["dae"][1] | {"learning_rate": 1e30}), names=["heater"])


@needs_keras
@pytest.mark.parametrize(("name", "n_epochs"), [("dae", 12), ("treecnn", 120)])
def test_table_4_gives_a_lone_network_the_epochs_of_a_parent_and_a_child(name, n_epochs):
    assert by_default(name, {})["alone"]["sub_model_params"] == {"n_epochs": n_epochs}


@needs_keras
@pytest.mark.parametrize("warm_start", [True, False])
def test_chained_networks_start_from_the_lone_one_unless_told_not_to(warm_start):
    params = NETWORKS["dae"][1] | {"learning_rate": 1e-9, "warm_start": warm_start}
    choice = {"sub_model": "dae", "sub_model_params": params, "search": "exhaustive"}
    table = home().assign(idle=0.0)  # taking it off mains changes nothing
    gains = fitted(MCNILM(choice), table, names=["heater", "idle"]).gains_
    assert (abs(gains.loc["idle", "heater"]) < 0.01) == warm_start


@needs_keras
def test_a_lone_network_refuses_warm_start():
    with pytest.raises(ValueError, match="only in a chain"):
        DAE({"warm_start": False})


def test_without_keras_the_error_names_the_extra(monkeypatch):
    monkeypatch.setattr(keras_models, "find_spec", lambda name: None)
    with pytest.raises(ImportError, match=r"\[networks\]"):
        MCNILM({"sub_model": "gru"})


def test_any_back_end_will_do_since_keras_has_its_own_settings_file(monkeypatch):
    monkeypatch.delenv("KERAS_BACKEND", raising=False)
    monkeypatch.setattr(keras_models, "find_spec", lambda name: name in ("keras", "torch") or None)
    assert DAE({}).MODEL_NAME == "DAE"


@pytest.mark.skipif(not find_spec("tensorflow"), reason="needs the extra 'networks'")
def test_many_threads_print_nothing_and_tensorflows_log_still_works():
    code = (
        "import logging; from tests.helpers import fitted, home, make;"
        "table = home().eval('a = cooler / 2').eval('b = pump / 2').eval('c = heater / 2');"
        "fitted(make('dae', n_jobs=6), table, names=[*'abc', *home()][:6]);"
        "logging.getLogger('tensorflow').warning('heard')"
    )
    settings = os.environ | {"KERAS_BACKEND": "tensorflow"}
    run = subprocess.run([sys.executable, "-c", code], env=settings, capture_output=True, text=True)
    assert not run.stdout
    assert run.stderr.splitlines()[0] == "heard"


def test_tensorflow_is_not_loaded_by_the_other_models():
    code = (
        "import sys, nilmtk_crf; assert 'nilmtk_mc' not in sys.modules;"
        "from tests.helpers import fitted, make; fitted(make('mc-crf'));"
        "assert not {'keras', 'tensorflow'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
