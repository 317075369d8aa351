"""REFIT and Dataport against their own documents. The readings are made up."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nilm_metadata.convert_yaml_to_hdf5 import _sanity_check_appliances

from nilmtk_crf.host.metrics import on_threshold
from nilmtk_mc import datasets
from nilmtk_mc.datasets import lookup
from nilmtk_mc.datasets.published.dataport_mains import consumption
from tests.datasets import raw
from tests.datasets.raw import stock

NAN = np.nan
# The plug that each name must find.
REFIT = {
    1: {"tumble dryer": 4, "washing machine": 5},
    4: {"washing machine": 4, "washing machine 2": 5, "computer": 6},
    8: {"dryer": 3, "washing machine": 4},
    12: {"television": 2, "microwave": 3, "kettle": 4, "toaster": 5, "television 2": 6},
    13: {"unknown 1": 2, "tumble dryer": 5, "television 2": 6, "computer": 7, "microwave": 8},
    15: {"kettle": 8},
    17: {"sockets": 9},
    19: {"light": 8},
    21: {"kettle": 7},
}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.h5"


def readings(meter):
    return next(meter.load()).iloc[:, 0]


def write_refit(folder, house, times, issues=0):
    """Each plug reads its own number."""
    table = {"Unix": pd.DatetimeIndex(times, tz="Europe/London").asi8 // 10**9, "Aggregate": 500}
    table |= {f"Appliance{plug}": plug for plug in range(1, 10)} | {"Issues": issues}
    pd.DataFrame(table).to_csv(folder / f"CLEAN_House{house}.csv", index=False)


def test_refit_plugs_have_the_names_of_its_own_list(tmp_path, out):
    for house in [*REFIT, 3]:
        write_refit(tmp_path, house, pd.date_range("2014-03-01", periods=3, freq="8s"))
    datasets.convert_refit(tmp_path, out)
    with stock(out) as dataset:
        for house, plugs in REFIT.items():
            number = house - (house > 14)
            _sanity_check_appliances(dataset.store.load_metadata(f"/building{number}"))
            meters, absent = lookup.find_plugs(dataset.buildings[number].elec, list(plugs))
            assert not absent
            assert {name: readings(meter).iloc[0] for name, meter in meters.items()} == plugs
        assert len(dataset.buildings[12].elec.meters) == 7
        notes = {n: str(home.metadata.get("notes")) for n, home in dataset.buildings.items()}
        assert [number for number in sorted(notes) if "Solar" in notes[number]] == [3, 20]


@pytest.mark.parametrize(
    ("house", "day", "before", "after"),
    [
        (10, "2014-06-17", "fridge", "food processor"),
        (10, "2014-06-25", "freezer 2", "toaster"),
        (5, "2014-11-21", "tumble dryer", "Tumble Dryer and Dehumidifier"),
    ],
)
def test_a_refit_plug_is_divided_at_the_day_of_a_swap(tmp_path, out, house, day, before, after):
    hours = pd.date_range(pd.Timestamp(day) - pd.Timedelta(days=1), periods=72, freq="h")
    write_refit(tmp_path, house, hours)
    datasets.convert_refit(tmp_path, out)
    with stock(out) as dataset:
        for name, expected in [(before, hours[:24]), (after, hours[48:])]:
            found = readings(lookup.find_meter(dataset.buildings[house].elec, name))
            assert found.index.tz_localize(None).equals(expected)


def test_refit_rows_with_issues_are_left_out_and_counted(tmp_path, out):
    times = pd.date_range("2014-03-01", periods=4, freq="8s")
    write_refit(tmp_path, 2, times, issues=[0, 1, 1, 0])
    datasets.convert_refit(tmp_path, out)
    with stock(out) as dataset:
        for meter in dataset.buildings[2].elec.meters:
            assert list(readings(meter).index.tz_localize(None)) == [times[0], times[3]]
        assert dataset.buildings[2].metadata["notes"][-1].endswith("by the data set: 2")


@pytest.mark.parametrize("year", [1971, 2042])
def test_a_mistyped_year_in_a_raw_file_is_named(tmp_path, out, year):
    times = list(pd.date_range("2014-01-01", periods=400, freq="D"))
    write_refit(tmp_path, 2, times)
    datasets.convert_refit(tmp_path, tmp_path / "sound.h5")
    times[40] = times[40].replace(year=year)
    write_refit(tmp_path, 2, times)
    with pytest.raises(ValueError, match=f"House2.csv: row 41: {year}-02-10 00:00 is far"):
        datasets.convert_refit(tmp_path, out)
    assert not out.exists()


def test_a_plug_that_is_back_after_a_year_is_no_stray(tmp_path, out):
    days = pd.Series(1.0, pd.date_range("2011-01-01", periods=400, freq="D", tz="US/Eastern"))
    for channel, watts in {1: days, 2: days, 9: days.iloc[[0, 1, 2, -1]]}.items():
        raw.write_channel(tmp_path / "house_2" / f"channel_{channel}.dat", watts)
    datasets.convert_redd(tmp_path, out)
    with stock(out) as dataset:
        assert len(readings(dataset.buildings[2].elec["fridge"])) == 4


def write_export(path, **kw):
    path.parent.mkdir(exist_ok=True)
    minutes = [f"2018-06-04 12:{minute:02}:00-05" for minute in range(5)]
    pd.DataFrame({"dataid": 1, "localminute": minutes, **kw}).to_csv(path, index=False)
    return path


def converted(source, out):
    """Each meter's watts by the minute, and the notes."""
    datasets.convert_dataport(source, out)
    with stock(out) as dataset:
        elec = dataset.buildings[1].elec
        plugs, absent = lookup.find_plugs(elec, lookup.appliance_names(elec))
        assert not absent
        meters = {"mains": elec.mains(), **plugs}
        watts = {name: readings(meter) for name, meter in meters.items()}
        by_minute = {
            name: w.set_axis(w.index.minute).reindex(range(5)) for name, w in watts.items()
        }
        return pd.DataFrame(by_minute), "\n".join(dataset.buildings[1].metadata["notes"])


@pytest.mark.parametrize("column", ["solar", "solar2", "gen"])
def test_a_blank_solar_cell_is_missing_and_not_zero(tmp_path, out, column):
    export = write_export(tmp_path / "a.csv", grid=-2, **{column: [NAN, 3.5, NAN, 3.5, 3.5]})
    watts, notes = converted(export, out)
    np.testing.assert_array_equal(watts["mains"], [NAN, 1500, NAN, 1500, 1500])
    assert "is blank: 2" in notes


def test_infinities_and_spikes_are_no_readings(tmp_path, out):
    grid, air = [2, np.inf, 2, -4000, 2], [1, 1, 1e300, 1, -np.inf]
    watts, notes = converted(write_export(tmp_path / "a.csv", grid=grid, air1=air), out)
    np.testing.assert_array_equal(watts["mains"], [2000, NAN, 2000, NAN, 2000])
    np.testing.assert_array_equal(watts["air conditioner"], [1000, 1000, NAN, 1000, NAN])
    assert "2 of grid, 2 of air1" in notes


@pytest.mark.parametrize("sign", [1, -1])
def test_a_battery_is_no_appliance_and_is_taken_out_of_mains(tmp_path, out, sign):
    air, discharge = np.array([0, 2, 2, 0, 2]), np.array([-3, -1, 0, 0.5, 2.5])
    solar = np.array([4, 4, 1, 0, 0])
    columns = {"grid": air + 0.5 - solar - discharge, "solar": solar, "battery1": sign * discharge}
    watts, _ = converted(write_export(tmp_path / "a.csv", air1=air, **columns), out)
    assert list(watts) == ["mains", "air conditioner"]
    np.testing.assert_array_equal(watts["mains"], 1000 * air + 500)


@given(st.integers(0, 999), st.sampled_from([1, -1]), st.sampled_from(["solar", "tariff"]))
def test_a_batterys_sign_is_found_however_it_is_run(seed, sign, strategy):
    house = datasets.simulate_house(1, seed=seed).dropna()
    use, hour = house["mains"].to_numpy(), house.index.hour + house.index.minute / 60
    solar = 4000 * np.sin(np.pi * (hour.to_numpy() - 6) / 12).clip(0)
    by_tariff = np.select([hour < 4, hour > 20], [-2000, 2000])
    discharge = (use - solar).clip(-3000, 3000) if strategy == "solar" else by_tariff
    supplies = {"grid": use - solar - discharge, "solar": solar, "battery1": sign * discharge}
    mains, _ = consumption(supplies, [house["fridge"].to_numpy()])
    np.testing.assert_allclose(mains, use, atol=0.1)


@pytest.mark.parametrize("name", ["pr_{}_09-2023_1min.csv", "{}/september.csv"])
def test_only_real_power_is_read_from_a_file_for_each_quantity(tmp_path, out, name):
    for quantity, value in {"angle": 30, "current": 8, "apparentpower": 2, "realpower": 1}.items():
        write_export(tmp_path / name.format(quantity), grid=value)
    watts, notes = converted(tmp_path, out)
    assert set(watts["mains"]) == {1000}
    assert "not real power" in notes


def test_another_quantity_is_never_taken_for_power(tmp_path, out):
    with pytest.raises(ValueError, match="another quantity"):
        datasets.convert_dataport(write_export(tmp_path / "pr_angle.csv", grid=30), out)
    write_export(tmp_path / "a.csv", grid=30)
    write_export(tmp_path / "b.csv", grid=1)
    with pytest.raises(ValueError, match=r"a\.csv and .*b\.csv give different readings of grid"):
        datasets.convert_dataport(tmp_path, out)
    write_export(tmp_path / "a.csv", grid=[1, 1, 1, 1, 2])  # the same, downloaded twice
    assert list(converted(tmp_path, out)[0]["mains"]) == [1000] * 4 + [2000]


@pytest.mark.parametrize(
    ("typed", "problem"),
    [("2042-06-04", r"a\.csv: 2042-06-04 .* is far"), ("6/4/18", "line 2: '6/4/18 .* not a")],
)
def test_a_mistyped_time_in_an_export_is_named(tmp_path, out, typed, problem):
    export = write_export(tmp_path / "a.csv", grid=1)
    export.write_text(export.read_text().replace("2018-06-04", typed, 1))
    with pytest.raises(ValueError, match=problem):
        datasets.convert_dataport(export, out)


def test_dryer_finds_the_electric_dryer_with_the_papers_threshold(tmp_path, out):
    datasets.convert_dataport(write_export(tmp_path / "a.csv", grid=9, dryg1=1, drye1=5), out)
    with stock(out) as dataset:
        elec = dataset.buildings[1].elec
        for name in ("dryer", "tumble dryer", "spin dryer"):
            assert readings(lookup.find_meter(elec, name)).iloc[0] == 5000
            assert on_threshold(name) == 20
        for meter in elec.meters:  # as NILMTK's converter describes them
            meter.appliances = [a for a in meter.appliances if a.identifier.type == "spin dryer"]
        assert readings(lookup.find_meter(elec, "dryer")).iloc[0] == 5000
