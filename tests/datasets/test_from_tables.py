import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nilmtk_mc.datasets import lookup, simulate_house, write_dataset
from tests.datasets.raw import assert_holds, stock

HOUSE = simulate_house(8)


def test_a_simulated_house_is_like_a_real_one():
    appliances = HOUSE.drop(columns="mains")
    assert list(appliances) == ["fridge", "dish washer", "washing machine", "kettle", "microwave"]
    assert (appliances >= 0).all(axis=None)
    assert (HOUSE["mains"] - appliances.sum(axis=1)).min() > 30
    assert 4 < HOUSE["mains"].mean() * 24 / 1000 < 15
    assert 0.2 < (HOUSE["fridge"] > 50).mean() < 0.55
    assert (appliances.drop(columns="fridge").max() > 1000).all()
    assert (HOUSE.index.diff() > pd.Timedelta("1min")).sum() == 2


def test_a_seed_is_one_home_at_any_period():
    assert simulate_house(8).equals(HOUSE)
    assert not np.allclose(simulate_house(8, seed=1).mean(), HOUSE.mean(), rtol=0.05)
    np.testing.assert_allclose(simulate_house(8, period=10).mean(), HOUSE.mean(), rtol=0.01)


@pytest.mark.parametrize(("days", "period"), [(0, 60), (1, 0), (1, 0.5), (1e6, 1)])
def test_impossible_simulations_are_refused(days, period):
    with pytest.raises(ValueError, match=r"period|rows"):
        simulate_house(days, period)


@settings(max_examples=10)
@given(
    period=st.sampled_from([6, 60, 900]),
    zone=st.sampled_from(["UTC", "Asia/Kathmandu", "America/Chicago", "+02:00"]),
    unit=st.sampled_from(["s", "ns"]),
    missing=st.sets(st.integers(1, 38), max_size=12),
)
def test_nilmtk_reads_the_rows_and_holds_one_into_a_gap(
    tmp_path_factory, period, zone, unit, missing
):
    index = pd.date_range("2024-03-10", periods=40, freq=f"{period}s", tz=zone, unit=unit)
    full = pd.DataFrame({"kettle": np.arange(40.0), "mains": np.arange(40.0) + 100}, index)
    frame = full.drop(index[sorted(missing)])
    path = tmp_path_factory.mktemp("frames") / "out.h5"
    write_dataset(frame.sample(frac=1, random_state=0), path)
    with stock(path) as dataset:
        loaded = next(dataset.buildings[1].elec["kettle"].load(sample_period=period)).iloc[:, 0]
    # NILMTK cannot be made to repeat a reading fewer times than once.
    np.testing.assert_array_equal(loaded, frame["kettle"].reindex(index).ffill(limit=1))
    assert loaded.index.tz_localize(None).equals(index.tz_localize(None).as_unit("ns"))


def test_open_files_keep_their_own_periods_and_columns(tmp_path):
    write_dataset(HOUSE, tmp_path / "a.h5")
    write_dataset(simulate_house(1, 900), tmp_path / "b.h5", mains_type="apparent")
    with stock(tmp_path / "a.h5") as first, stock(tmp_path / "b.h5") as second:
        meters = [dataset.buildings[1].elec.mains() for dataset in (first, second)]
        assert [meter.sample_period() for meter in meters] == [60, 900]
        assert [meter.available_ac_types("power") for meter in meters] == [["active"], ["apparent"]]


def test_column_names_become_types_instances_and_signals(tmp_path):
    names = ["mains", "Sockets_2", "sockets", "Dishwasher", "../x", "mains current"]
    frame = HOUSE.set_axis(names, axis=1)
    write_dataset({7: frame}, tmp_path / "out.h5")
    with stock(tmp_path / "out.h5") as dataset:
        elec = dataset.buildings[7].elec
        for key, name in zip(
            [("sockets", 2), "sockets", "dish washer", "unknown"], names[1:], strict=False
        ):
            assert_holds(elec[key], frame[name])
        assert elec["unknown"].appliances[0].metadata["original_name"] == "../x"
        assert_holds(elec.mains(), frame["mains current"], ("current", ""))


def test_nilmtks_synonyms_find_their_meter(tmp_path):
    write_dataset(HOUSE.rename(columns={"kettle": "stove"})[:9], tmp_path / "out.h5")
    with stock(tmp_path / "out.h5") as dataset:
        elec = dataset.buildings[1].elec
        assert lookup.find_meter(elec, "hob") is elec["stove"]
        assert lookup.find_meter(elec, "washer dryer") is elec["washing machine"]


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (HOUSE.tz_localize(None), "time zone"),
        (HOUSE.drop(columns="mains"), "'mains'"),
        (HOUSE[:1], "two mains readings"),
        (pd.concat([HOUSE, HOUSE[:1]]), "twice"),
        (HOUSE.assign(kettle=np.inf), "infinite"),
        (HOUSE.assign(fridge1=1, Fridge_1=2), "both fridge 1"),
    ],
)
def test_bad_frames_are_refused(tmp_path, frame, message):
    with pytest.raises(ValueError, match=message):
        write_dataset([HOUSE, frame], tmp_path / "out.h5")
    assert not list(tmp_path.iterdir())
