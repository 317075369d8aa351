import logging

import numpy as np
import pandas as pd
import pytest
from nilm_metadata.convert_yaml_to_hdf5 import _sanity_check_appliances, _sanity_check_meters
from nilmtk.disaggregate import CO

from nilmtk_crf import LinearChainCRFDisaggregator
from nilmtk_mc import datasets
from nilmtk_mc.datasets import lookup, raw_text
from tests.datasets import raw
from tests.datasets.raw import assert_holds, stock, stock_api

APPARENT = ("power", "apparent")
LAYOUTS = {
    "redd": (raw.write_redd, "US/Eastern", 2, "apparent"),
    "ukdale": (raw.write_ukdale, "Europe/London", 2, "active"),
    "ampds2": (raw.write_ampds, "America/Vancouver", 1, "active"),
    "refit": (raw.write_refit, "Europe/London", 2, "active"),
    "dataport": (raw.write_dataport, "US/Central", 2, "active"),
}


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(raw_text, "CELLS_AT_ONCE", 5000)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.h5"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_download_goes_through_stock_nilmtk(name, tmp_path, out):
    write, zone, building, mains_type = LAYOUTS[name]
    frame = raw.house(zone)
    assert frame.index.map(pd.Timestamp.utcoffset).nunique() == 2
    folder = write(tmp_path / "raw", frame)
    before = contents(folder)
    getattr(datasets, f"convert_{name}")(folder, out)
    assert contents(folder) == before

    with stock(out) as dataset:
        assert dataset.metadata["timezone"] == zone
        metadata = dataset.store.load_metadata(f"/building{building}")
        _sanity_check_meters(metadata["elec_meters"], dataset.metadata["meter_devices"])
        if name != "ampds2":  # a subset keeps the instance numbers of the whole house
            _sanity_check_appliances(metadata)
        for appliance in ("fridge", "dish washer"):
            assert_holds(dataset.buildings[building].elec[appliance], frame[appliance])

    methods = {"CO": CO({}), "CRF": LinearChainCRFDisaggregator({})}
    api = stock_api(raw.experiment(out, building, frame, methods, mains_type))
    second_day = frame.loc[str(frame.index[-1].date())][:-1]
    tested = api.test_mains[0].iloc[:, 0]
    np.testing.assert_allclose(tested.reindex(second_day.index), second_day["mains"], atol=0.01)
    assert api.errors[0].loc["fridge", "CRF"] < second_day["fridge"].mean() / 2


def test_unsorted_and_repeated_rows_are_put_in_order(tmp_path, out):
    frame = raw.house("US/Eastern")
    raw.write_redd(tmp_path, frame)
    jumbled = pd.concat([frame["fridge"].sample(frac=1, random_state=0), frame["fridge"][:9] + 1])
    raw.write_channel(tmp_path / "house_2" / "channel_9.dat", jumbled)
    datasets.convert_redd(tmp_path / "house_2", out)
    with stock(out) as dataset:
        assert_holds(dataset.buildings[2].elec["fridge"], frame["fridge"])


def test_one_leg_is_taken_for_neither_mains_nor_a_two_leg_appliance(tmp_path, out, caplog):
    watts = raw.house("US/Eastern")["mains"]
    for channel in (1, 3, 5):
        raw.write_channel(tmp_path / "house_1" / f"channel_{channel}.dat", watts)
    with caplog.at_level(logging.WARNING):
        datasets.convert_redd(tmp_path, out)
    assert "no mains without meter 2" in caplog.text
    with stock(out) as dataset:
        elec = dataset.buildings[1].elec
        assert elec.mains() is None
        assert [item.identifier.type for item in elec.appliances] == ["fridge"]
        assert_holds(elec[3], watts)


@pytest.mark.parametrize(
    ("line", "message"),
    [("1303132999 lots", "lots"), ("nan 5", "row 2 has nan in place of a Unix time")],
)
def test_a_damaged_channel_is_named(tmp_path, out, line, message):
    (tmp_path / "house_2").mkdir()
    (tmp_path / "house_2" / "channel_1.dat").write_text(f"1303132929 222.2\n{line}\n")
    with pytest.raises(ValueError, match=f"channel_1.dat.*{message}"):
        datasets.convert_redd(tmp_path, out)
    assert not out.exists()


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_folder_of_something_else_is_refused(name, tmp_path, out):
    (tmp_path / "notes.csv").write_text("a,b\n1,2\n")
    with pytest.raises(ValueError, match=tmp_path.name):
        getattr(datasets, f"convert_{name}")(tmp_path, out)


def test_ukdale_keeps_the_one_second_mains(tmp_path, out):
    frame = raw.house("Europe/London")
    datasets.convert_ukdale(raw.write_ukdale(tmp_path, frame), out)
    mains = frame["mains"].shift(freq="300ms")
    with stock(out) as dataset:
        assert list(dataset.buildings) == [2]
        assert_holds(dataset.buildings[2].elec.mains(), mains + 30, APPARENT)
        assert_holds(dataset.buildings[2].elec.mains(), mains * 0 + 241.5, ("voltage", ""))


def test_ukdale_without_that_meter_uses_the_clamp(tmp_path, out):
    frame = raw.house("Europe/London")
    datasets.convert_ukdale(raw.write_ukdale(tmp_path, frame, sound_card=False), out)
    with stock(out) as dataset:
        assert_holds(dataset.buildings[2].elec.mains(), frame["mains"], APPARENT)


def test_ukdale_without_any_mains_still_opens(tmp_path, out):
    frame = raw.house("Europe/London")
    raw.write_ukdale(tmp_path, frame, sound_card=False)
    (tmp_path / "house_2" / "channel_1.dat").unlink()
    datasets.convert_ukdale(tmp_path, out)
    with stock(out) as dataset:
        assert_holds(dataset.buildings[2].elec["fridge"], frame["fridge"])


def test_mains_does_not_pass_for_an_appliance_that_has_no_meter(tmp_path, out):
    datasets.convert_ukdale(raw.write_ukdale(tmp_path, raw.house("Europe/London")), out)
    with stock(out) as dataset, pytest.raises(ValueError, match="no appliance 'immersion heater'"):
        lookup.find_meter(dataset.buildings[2].elec, "immersion heater")


def test_linked_folders_and_capitals_are_read_and_hidden_copies_are_not(tmp_path, out):
    frame, folder = raw.house("Europe/London")[:9], tmp_path / "refit"
    raw.write_refit(folder / ".ipynb_checkpoints", frame, 2)
    (raw.write_refit(folder, frame, 2) / "CLEAN_House2.csv").rename(folder / "CLEAN_HOUSE2.CSV")
    (folder / "more").symlink_to(raw.write_refit(tmp_path / "other disk", frame, 3))
    datasets.convert_refit(folder, out)
    with stock(out) as dataset:
        assert list(dataset.buildings) == [2, 3]


@pytest.mark.parametrize("layout", [("Electricity_", "unix_ts"), ("", "TS")])
def test_ampds_keeps_current_reactive_power_and_nilmtks_names(layout, tmp_path, out):
    frame = raw.house("America/Vancouver")
    datasets.convert_ampds2(raw.write_ampds(tmp_path / "raw", frame, *layout), out)
    with stock(out) as dataset:
        elec = dataset.buildings[1].elec
        assert_holds(elec.mains(), frame["mains"] / 4, ("current", ""))
        assert_holds(elec.mains(), frame["mains"] + 3, ("power", "reactive"))
        assert elec["dish washer"] is elec["unknown", 3] is elec[8]


def test_refit_numbers_houses_as_nilmtk_does(tmp_path, out):
    frame = raw.house("Europe/London")
    datasets.convert_refit(raw.write_refit(tmp_path, frame, 15) / "CLEAN_House15.csv", out)
    with stock(out) as dataset:
        assert dataset.buildings[14].metadata["original_name"] == "House15"
        assert_holds(dataset.buildings[14].elec["dish washer"], frame["mains"] * 0 + 4)


def test_dataport_files_with_other_columns_do_not_mix_circuits(tmp_path, out):
    frame = raw.house("US/Central")
    rows = raw.dataport_rows(661, frame)
    rows[:1000].drop(columns="dishwasher1").to_csv(tmp_path / "b.csv", index=False)
    rows[1000:].iloc[:, ::-1].to_csv(tmp_path / "a.csv.gz", index=False)
    (tmp_path / "metadata.csv").write_bytes(
        "dataid,city,state\nThe home's number,Its city,Its state\n661,Ca\xf1on,TX\n".encode(
            "latin1"
        )
    )
    datasets.convert_dataport(tmp_path, out)
    with stock(out) as dataset:
        home = dataset.buildings[661]
        assert home.metadata["geo_location"]["locality"] == "Ca\xf1on, TX"
        assert len(home.elec.meters) == 3
        assert_holds(home.elec["fridge"], frame["fridge"])
        assert_holds(home.elec["dish washer"], frame["dish washer"][1000:])


def test_old_dataport_exports_have_use_and_local_times(tmp_path, out):
    frame = raw.house("US/Central")
    rows = raw.dataport_rows(26, frame).drop(columns=["solar", "solar2"])
    rows = rows.assign(use=rows["grid"], gen=0.4, grid=9, localminute=rows["localminute"].str[:-3])
    rows.to_csv(tmp_path / "old.csv", index=False)
    datasets.convert_dataport(tmp_path / "old.csv", out)
    with stock(out) as dataset:
        assert_holds(dataset.buildings[26].elec.mains(), frame["mains"])


def test_dataport_quarter_hours_convert_but_not_mixed_with_minutes(tmp_path, out):
    frame = raw.house("US/Central", period=900)
    rows = pd.concat([raw.dataport_rows(n, frame * n, "local_15min") for n in (1, 2, 3)])
    rows.to_csv(tmp_path / "15minute_data.csv", index=False)
    datasets.convert_dataport(tmp_path, out, dataids=[3])
    with stock(out) as dataset:
        assert list(dataset.buildings) == [3]
        assert dataset.buildings[3].elec.mains().sample_period() == 900
        assert_holds(dataset.buildings[3].elec.mains(), frame["mains"] * 3)
    with pytest.raises(ValueError, match="dataid 4 has no readings"):
        datasets.convert_dataport(tmp_path, out, dataids=rows["dataid"] + 1, overwrite=True)
    raw.write_dataport(tmp_path, raw.house("US/Central"))
    with pytest.raises(ValueError, match="differ in period"):
        datasets.convert_dataport(tmp_path, out, overwrite=True)


def test_an_excerpt_of_redd_goes_from_its_raw_layout_to_scores(
    data_folder, tmp_path, out, monkeypatch
):
    monkeypatch.undo()
    frame = datasets.read_meter_csv(data_folder / "redd_house2_3s.csv.gz", timezone="US/Eastern")
    legs = [frame["mains"] - 10, frame["mains"] * 0 + 10]
    for channel, watts in enumerate([*legs, *(frame[name] for name in frame.columns[1:])], 1):
        raw.write_channel(tmp_path / "house_2" / f"channel_{channel}.dat", watts)
    datasets.convert_redd(tmp_path, out)
    with stock(out) as dataset:
        assert_holds(dataset.buildings[2].elec["sockets", 2], frame["sockets 2"])
        assert_holds(dataset.buildings[2].elec["dish washer"], frame["dish washer"])
    methods = {"CO": CO({}), "CRF": LinearChainCRFDisaggregator({})}
    errors = stock_api(raw.experiment(out, 2, frame, methods, "apparent")).errors[0]
    assert errors["CRF"].mean() < errors["CO"].mean() / 2
