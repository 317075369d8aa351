import logging
from importlib.util import find_spec

import pytest
from pandas.testing import assert_frame_equal

from experiments.in_memory import building_of
from experiments.mc_paper.generality import table4
from experiments.mc_paper.protocols import Protocol
from nilmtk_crf.support import keras_models
from nilmtk_mc import MCNILM
from tests.helpers import NETWORKS, fitted, frame, home, meters, predict


@pytest.fixture
def fits(caplog):
    """A function that counts the sub-models that were really trained since its last call."""
    caplog.set_level(logging.INFO)

    def count():
        trained = [m for m in caplog.messages if " fitted on " in m and "MCNILM" not in m]
        caplog.clear()
        return len(trained)

    return count


def test_a_second_search_reuses_what_is_trained(tmp_path, fits):
    first = fitted(MCNILM({"cache_dir": tmp_path}))
    fits()
    second = fitted(MCNILM({"cache_dir": tmp_path}), names=["heater", "cooler"])
    fitted(MCNILM({"cache_dir": tmp_path, "search": "exhaustive", "refit": False, "metric": "f1"}))
    assert fits() == 0
    assert_frame_equal(predict(first, home()), predict(second, home()), check_like=True)


@pytest.mark.parametrize(
    ("params", "change", "retrained"),
    [
        ({"seed": 1}, lambda table: table, 2),
        ({"sub_model_params": {"estimate": "mean"}}, lambda table: table, 2),
        ({}, lambda table: table.assign(mains=table["mains"] + 1), 2),
        ({}, lambda table: table.drop(table.index[50]), 2),
        ({}, lambda table: table.tz_convert("Asia/Tokyo"), 2),
        ({}, lambda table: table.assign(cooler=table["cooler"] / 2), 1),
    ],
)
def test_changed_data_or_parameters_miss(tmp_path, fits, params, change, retrained):
    fitted(MCNILM({"cache_dir": tmp_path, "max_length": 1}))
    fits()
    fitted(MCNILM({"cache_dir": tmp_path, "max_length": 1} | params), change(home()))
    assert fits() == retrained


def test_a_changed_removed_appliance_misses(tmp_path, fits):
    fitted(MCNILM({"cache_dir": tmp_path, "refit": False}))
    fits()
    fitted(MCNILM({"cache_dir": tmp_path, "refit": False}), home().eval("cooler = cooler / 2"))
    assert fits() == 3  # all but the heater's lone model


def test_a_damaged_entry_is_trained_again(tmp_path, fits):
    first = fitted(MCNILM({"cache_dir": tmp_path, "max_length": 1}))
    entry = next(tmp_path.iterdir())
    entry.write_bytes(entry.read_bytes()[:500])
    fits()
    second = fitted(MCNILM({"cache_dir": tmp_path, "max_length": 1}))
    assert fits() == 1
    assert_frame_equal(predict(first, home()), predict(second, home()))


def test_the_same_readings_as_another_signal_miss(tmp_path, fits):
    table = home()
    for name, label in [("current", ("current", "")), ("reactive", ("power", "reactive"))]:
        given = frame(table["mains"]).join(frame(table["mains"] / 230, label))
        model = MCNILM({"cache_dir": tmp_path, "extra_signals": [name]})
        model.partial_fit([given], meters(table, names=["heater"]))
    assert fits() == 2


@pytest.mark.skipif(not find_spec("keras"), reason="needs the extra 'networks'")
def test_a_network_from_another_back_end_misses(tmp_path, monkeypatch, fits):
    params = {"cache_dir": tmp_path, "sub_model": "dae", "sub_model_params": NETWORKS["dae"][1]}
    for _ in range(2):
        fitted(MCNILM(params), names=["heater"])
    assert fits() == 1
    monkeypatch.setattr(keras_models, "backend", lambda: "another")
    fitted(MCNILM(params), names=["heater"])
    assert fits() == 1


@pytest.mark.skipif(not find_spec("keras"), reason="needs the extra 'networks'")
def test_a_network_from_another_processor_misses(tmp_path, monkeypatch, fits):
    params = {"cache_dir": tmp_path, "sub_model": "dae", "sub_model_params": NETWORKS["dae"][1]}
    for native in (False, True):
        monkeypatch.setattr(keras_models, "has_bfloat16", lambda native=native: native)
        fitted(MCNILM(params), names=["heater"])
    assert fits() == 2


def test_table_4_resumes_only_on_the_same_readings(tmp_path):
    def alone(scale):
        homes = [building_of(home(seed=seed) * scale, ["heater"]) for seed in (0, 1)]
        protocol = Protocol("home", ["heater"], "co", (homes[:1], homes[1:]), 0.25, {})
        table, _ = table4(protocol, ["hart85"], ["default"], {}, 1, tmp_path)
        return float(table.rows[0][1][0].value)

    def written():
        return {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.zip")}

    first, files = alone(1), written()
    assert files and alone(1) == first and written() == files
    assert alone(2) == pytest.approx(2 * first, rel=0.1)
    assert len(written()) == 2 * len(files)
