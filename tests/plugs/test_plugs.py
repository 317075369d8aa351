"""Faults put into the plugs of simulated and real homes, against the readings as they were."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from experiments.tasks import read_recording, read_tasks
from nilmtk_crf.plugs import check_mains_in_watts, mend_plugs
from nilmtk_crf.recording import Recording, lengths_of
from tests.helpers import LOADS, fitted, home, make, predict, recording

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
ROWS = 6000
NAMES = list(LOADS)


def mend(table, names=NAMES):
    """The mended plugs of a table. Rows without mains are gaps."""
    table = table[table["mains"].notna()]
    times = table.index.as_unit("ns").asi8
    step = np.diff(times).min()
    opens_run = np.r_[True, np.diff(times) > 1.5 * step]
    mains = Recording(
        table[["mains"]].to_numpy(np.float32),
        lengths_of(opens_run),
        times[opens_run],
        np.zeros(opens_run.sum(), int),
        step / 1e9,
    )
    mended = mend_plugs(mains, table[names].to_numpy(np.float32), names)
    return pd.DataFrame(mended, table.index, names)


def assert_restored(mended, truth, kept=0.95):
    known = mended.dropna()
    np.testing.assert_allclose(known, truth[known.index], rtol=1e-5)
    assert len(known) >= kept * len(mended)


def assert_left_alone(table, caplog, names=NAMES):
    expected = table.loc[table["mains"].notna(), names].clip(lower=0)
    np.testing.assert_array_equal(mend(table, names), expected.to_numpy(np.float32))
    assert "Mended" not in caplog.text


def with_load(table, watts):
    return table.assign(load=watts, mains=table["mains"] + watts)


def sun(table):
    hours = table.index.hour + table.index.minute / 60
    return 3000 * np.maximum(np.sin((hours - 6) * np.pi / 12), 0).to_numpy()


@given(st.sampled_from(NAMES), st.integers(-800, 800).filter(bool))
def test_a_wrong_clock_is_set_right(name, minutes):
    table = home(ROWS)
    mended = mend(table.assign(**{name: table[name].shift(minutes)}))
    assert_restored(mended[name], table[name], kept=1 - abs(minutes) / ROWS - 1e-9)
    assert mended.drop(columns=name).equals(table[NAMES].drop(columns=name))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("rows", [slice(3500, None), slice(2000, 4000)])
def test_summer_time_in_part_of_the_recording(name, rows, caplog):
    table, faulty = home(ROWS), home(ROWS)
    faulty.loc[faulty.index[rows], name] = table[name].shift(60)
    mended = mend(faulty)[name]
    assert mended.isna().sum() < 400
    assert (mended - table[name]).abs().gt(0).sum() < 30  # in the hour that the clock skips
    (line,) = caplog.messages
    assert f"{name!r} in building 1" in line
    assert "1 h late for part of the recording" in line


def test_a_drifting_clock_is_followed():
    table = home(ROWS)
    drifted = table["cooler"].to_numpy()[np.arange(ROWS) - np.arange(ROWS) // 1000]
    assert_restored(mend(table.assign(cooler=drifted))["cooler"], table["cooler"])


@pytest.mark.parametrize("mains", ["dropouts", "solar", "apparent"])
def test_a_clock_is_set_by_awkward_mains_and_a_sound_one_is_not(mains, caplog):
    table = home(ROWS)
    table["mains"] = {
        "dropouts": table["mains"].where(np.random.default_rng(0).random(ROWS) > 0.2),
        "solar": table["mains"] - sun(table),
        "apparent": table["mains"] - 0.4 * table["cooler"] + 60,
    }[mains]
    assert_left_alone(table, caplog)
    mended = mend(table.assign(cooler=table["cooler"].shift(2)))
    assert_restored(mended["cooler"], table["cooler"], kept=0.75)


def test_hourly_data(caplog):
    table = home(ROWS * 3).resample("1h").mean()
    assert_left_alone(table, caplog)
    assert_restored(mend(table.assign(heater=table["heater"].shift(1)))["heater"], table["heater"])


def test_seconds_between_meters_are_no_fault_and_survive_a_mend(caplog):
    table = home(ROWS // 2).resample("3s").ffill()
    table["heater"] = table["heater"].shift(1, fill_value=0)
    assert_left_alone(table, caplog)
    mended = mend(table.assign(heater=table["heater"].shift(40)))
    assert_restored(mended["heater"], table["heater"])


def test_of_a_periodic_load_the_shortest_lag_is_taken(caplog):
    table = with_load(home(ROWS), np.where(np.arange(ROWS) % 50 < 20, 300, 0))
    assert_left_alone(table, caplog, ["load"])
    mended = mend(table.assign(load=table["load"].shift(2)), ["load"])
    assert_restored(mended["load"], table["load"])
    assert "2 min late" in caplog.text


def test_a_plug_that_mains_does_not_feed_is_refused():
    table = home(ROWS).assign(heater=home(ROWS, seed=1)["heater"])
    mains = recording(np.r_[home(ROWS)["mains"], table["mains"]], [ROWS, ROWS], buildings=[0, 1])
    watts = np.r_[home(ROWS)[NAMES], table[NAMES]]
    with pytest.raises(ValueError, match=r"'heater' in building 2.*2000 W against.*switches"):
        mend_plugs(mains, watts, NAMES)


@pytest.mark.parametrize("spike", [65535, 6553.5, 1e30, np.inf, -999, -1])
@pytest.mark.parametrize("count", [5, 300])
def test_spikes_and_marks_are_unlabelled(spike, count):
    table, faulty = home(ROWS), home(ROWS)
    hit = table.index[np.random.default_rng(0).choice(ROWS, count, replace=False)]
    faulty.loc[hit, NAMES] = np.float32(spike)
    pd.testing.assert_frame_equal(mend(faulty).dropna(how="all"), table[NAMES].drop(hit))


def test_a_large_load_that_runs_once_is_no_spike(caplog):
    table = with_load(home(ROWS), np.where(np.arange(ROWS) // 2 == 700, 11000, 0))
    assert_left_alone(table, caplog, ["load"])


@pytest.mark.parametrize("rest", [[-1], [0, -1], [0, -1, -2, -3], [-4]])
def test_small_negatives_at_rest_are_zeros(rest, caplog):
    table = home(ROWS)
    drift = np.random.default_rng(0).choice(rest, (ROWS, len(NAMES)))
    table[NAMES] = np.where(table[NAMES] > 0, table[NAMES], drift)
    assert_left_alone(table, caplog)


def test_a_plug_with_nothing_but_marks_is_refused():
    with pytest.raises(ValueError, match=r"'pump' in building 1.*no reading remains.*-1"):
        mend(home(ROWS).assign(pump=-1))


@pytest.mark.parametrize("factor", [0.001, 10, 1000, -1])
@pytest.mark.parametrize("late", [0, 60])
def test_another_unit_is_converted(factor, late):
    table = home(ROWS)
    mended = mend(table.assign(pump=factor * table["pump"].shift(late)))
    assert_restored(mended["pump"], table["pump"])


def test_crosstalk_from_another_circuit_is_not_kilowatts(caplog):
    table = home(ROWS)
    assert_left_alone(table.assign(pump=table["heater"] / 1100), caplog)


@pytest.mark.parametrize("name, level", [("heater", 2000), ("cooler", 120), ("cooler", 0)])
def test_a_stuck_plug_is_unlabelled(name, level, caplog):
    table, faulty = home(ROWS), home(ROWS)
    table["mains"] = faulty["mains"] = table["mains"] + 200  # so that mains allows the cooler
    faulty.loc[faulty.index[2000:3500], name] = level
    assert_restored(mend(faulty)[name], table[name], kept=0.7)
    assert f"stuck, longest at {level} W" in caplog.text


@pytest.mark.parametrize("level", [0, 120])
def test_an_appliance_that_really_stays_off_or_on_is_not_stuck(level, caplog):
    table = home(ROWS)
    cooler = table["cooler"].copy()
    cooler.iloc[2000:3500] = level
    table = table.assign(cooler=cooler, mains=table["mains"] - table["cooler"] + cooler)
    assert_left_alone(table, caplog)


@pytest.mark.parametrize(
    "watts, said",
    [
        (0, "never runs in training: it reads at most 0 W"),
        (np.random.default_rng(0).uniform(0.4, 1.5, ROWS), "never runs in training"),
        (3 * (np.arange(ROWS) % 97 < 30), "at most 3 W"),
        (60, "never runs or never stops"),
    ],
)
def test_standby_and_steady_loads_are_named_and_kept(watts, said, caplog):
    assert_left_alone(with_load(home(ROWS), watts), caplog, ["load"])
    assert said in caplog.text


def test_no_label_moves_onto_a_row_that_no_plug_had():
    table = home(ROWS)
    table["heater"] = table["heater"].shift(2)
    table.loc[table.index[::50], NAMES] = np.nan
    assert mend(table).iloc[::50].isna().all(axis=None)


READINGS = st.sampled_from([0, 0, 0.5, 2, -1, -3, -999, 100, 2000, 65535, np.nan])


@given(st.data(), st.integers(1, 60), st.sampled_from([1.0, 60.0, 3600.0, 86400.0]))
def test_any_readings_are_mended_or_refused(data, rows, period):
    mains = data.draw(arrays(np.float32, rows, elements=st.sampled_from([-500, 0, 80, 2100])))
    watts = data.draw(arrays(np.float32, (rows, 2), elements=READINGS))
    before = watts.copy()
    try:
        mended = mend_plugs(recording(mains, period=period), watts, ["a", "b"])
    except ValueError as error:
        assert "building 1" in str(error)
    else:
        assert mended.shape == watts.shape and mended.dtype == np.float32
        assert not (mended < 0).any()
    np.testing.assert_array_equal(watts, before)


@pytest.mark.parametrize("kind", ["crf", "mc-co"])
def test_mains_in_kilowatts_are_refused(kind):
    in_kilowatts = home().assign(mains=home()["mains"] / 1000)
    with pytest.raises(ValueError, match=r"building 2 .* in kW, but training needs watts"):
        fitted(make(kind), home(), in_kilowatts)
    with pytest.raises(ValueError, match="in kW, but the model is in watts"):
        predict(fitted(make(kind)), in_kilowatts)


def test_a_few_rows_of_mains_in_kilowatts_are_refused_beside_plugs_in_watts():
    table = home().iloc[60:80]
    with pytest.raises(ValueError, match="in kW"):
        mend(table.assign(mains=table["mains"] / 1000))


@pytest.mark.parametrize(
    "mains",
    [
        np.zeros(600),
        np.full(600, 2.5),
        np.random.default_rng(0).normal(0.5, 1, 600),
        np.random.default_rng(0).normal(12, 1, 600) + 20 * (np.arange(600) % 90 < 30),
        np.arange(600) // 100 % 3,
        [0.2, 0.2, 2.3],
    ],
    ids=["zero", "steady", "noise", "empty house", "whole watts", "short"],
)
def test_small_mains_need_not_be_kilowatts(mains):
    assert check_mains_in_watts(recording(mains)) is None


def test_a_model_that_was_trained_in_kilowatts_takes_them():
    mains = recording(home()["mains"] / 1000)
    assert check_mains_in_watts(mains, appliance_watts=2.0) is None


@pytest.mark.parametrize("name", ["redd1", "refit2", "ukdale2", "redd2", "ampds_pq", "ampds_pi"])
def test_real_recordings_are_left_alone(name, data_folder, caplog):
    (task,) = read_tasks(data_folder / "tasks.toml", [name])
    table = read_recording(task.files[0], task.timezone)
    assert_left_alone(table, caplog, task.appliances)
    assert_left_alone(table.resample("1h").mean(), caplog, task.appliances)
    with pytest.raises(ValueError, match="in kW"):
        check_mains_in_watts(recording(table["mains"] / 1000, period=task.period))


@pytest.mark.parametrize("name", ["redd1", "refit2", "ukdale2"])
@pytest.mark.parametrize("fault", ["2 minutes late", "an hour late", "kW"])
def test_real_plugs_are_restored(name, fault, data_folder):
    (task,) = read_tasks(data_folder / "tasks.toml", [name])
    table = task.table("train")
    truth, faulty = table[task.appliances], table.copy()
    late = {"2 minutes late": "2min", "an hour late": "1h"}.get(fault)
    faulty[task.appliances] = truth.shift(freq=late) if late else truth / 1000
    mended = mend(faulty, task.appliances)
    assert ((mended - truth).abs().sum() / truth.sum()).max() < 0.02
    assert mended.notna().mean().min() > 0.9
