import io
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import nilmtk_mc_cli
from nilmtk_mc import load_model
from nilmtk_mc.datasets import convert_redd, simulate_house, write_dataset
from nilmtk_mc.datasets.homes import Request, read_homes
from nilmtk_mc.datasets.names import usual_name
from tests.datasets import raw


@pytest.fixture(scope="module")
def model(tmp_path_factory, homes):
    folder = tmp_path_factory.mktemp("model")
    arguments = ["--building", "3", "--end", "2024-01-04", "--appliances", "fridge", "=1+1"]
    assert nilmtk_mc_cli.main(["train", str(homes), str(folder), *arguments]) == 0
    return folder


def test_a_mains_only_export_becomes_watts_and_kwh(cli, model, house):
    day = house.loc["2024-01-04"]
    (day[["mains"]].tz_localize(None) / 1000).to_csv("meter.csv", header=["Power (kW)"])
    outcome = cli("disaggregate", model, "meter.csv", "watts.csv")
    assert outcome.status == 0

    watts = pd.read_csv("watts.csv", index_col="timestamp", parse_dates=True)
    assert list(watts) == ["mains", "fridge", "'=1+1"]
    assert watts.index.equals(day.index.tz_localize(None))
    [expected] = load_model(model).disaggregate_chunk([day[["mains"]]])
    np.testing.assert_allclose(watts.iloc[:, 1:], expected, atol=0.06)
    kwh = pd.read_csv("watts-kwh.csv", index_col="appliance")["kWh"]
    assert kwh["mains"] == pytest.approx(day["mains"].sum() / 60_000, abs=0.001)
    assert kwh["fridge"] == pytest.approx(day["fridge"].sum() / 60_000, rel=0.2)
    assert f"{kwh['fridge']:.3f}" in outcome.out


def test_a_building_gives_the_same_as_its_export(cli, model, homes, house):
    house.to_csv("meter.csv")
    assert cli("disaggregate", model, "meter.csv", "a.csv", "--start", "2024-01-02").status == 0
    assert cli("disaggregate", model, homes, "b.csv", "--start=2024-01-02", "--building=1")[0] == 0
    assert Path("a.csv").read_text() == Path("b.csv").read_text()
    assert len(pd.read_csv("a.csv")) == len(house["2024-01-02":])


def test_training_on_an_export_takes_parameters(cli, house):
    house[["mains", "fridge", "kettle"]].to_csv("meter.csv")
    arguments = ["--model", "mcnilm", "--set", "sub_model=co", "--set", "max_length=1"]
    assert cli("train", "meter.csv", "model", "--period", 120, *arguments).status == 0
    model = load_model("model")
    assert model.chains_ == {"fridge": ("fridge",), "kettle": ("kettle",)}
    assert model.sample_period_ == 120


def test_a_meter_with_few_readings_does_not_cost_the_others_their_rows(cli, house):
    house[["mains", "fridge"]].assign(kettle=house["kettle"][:600]).to_csv("meter.csv")
    assert cli("train", "meter.csv", "model").status == 0
    [watts] = load_model("model").disaggregate_chunk([house[["mains"]]])
    assert (watts["fridge"] - house["fridge"]).abs().mean() < house["fridge"].mean() / 4


def test_buildings_with_different_appliances_are_trained_on_together(cli, house):
    other = simulate_house(4, seed=1)
    write_dataset([house[["mains", "fridge"]], other[["mains", "kettle"]]], "homes.h5")
    outcome = cli("train", "homes.h5", "model", "--building", 1, 2)
    assert outcome.status == 0
    assert f"Mains: {other['mains'].astype(float).sum() / 60_000:.2f} kWh" in outcome.out
    assert re.search("Building 1: .*: fridge\n.*Building 2: .*: kettle\n", outcome.out, re.S)
    [watts] = load_model("model").disaggregate_chunk([other[["mains"]]])
    assert list(watts) == ["fridge", "kettle"]
    assert watts["kettle"].sum() == pytest.approx(other["kettle"].sum(), rel=0.2)


def test_a_fridge_is_not_the_freezer_of_a_building_that_has_none(homes):
    request = Request(["freezer", "fridge"], None, None, None)
    without, both = read_homes(homes, [1, 3], request, {})
    assert list(without.appliances) == ["fridge"]
    assert set(both.appliances["freezer"]) == {7}
    with pytest.raises(ValueError, match="'fridge' and 'freezer' are the same meter"):
        read_homes(homes, [1], request, {})


def test_output_that_is_not_utf8_takes_any_name(house, monkeypatch, tmp_path):
    house[["mains", "fridge", "kettle"]].rename(columns={"kettle": "水壶"}).to_csv(
        tmp_path / "a.csv"
    )
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(printed := io.BytesIO(), "cp1252"))
    arguments = ["--model", "mcnilm", "--set", "sub_model=co"]
    assert nilmtk_mc_cli.main(["train", str(tmp_path / "a.csv"), str(tmp_path), *arguments]) == 0
    sys.stdout.flush()
    assert b"Saved in" in printed.getvalue()


def test_a_models_warnings_reach_the_terminal(house, tmp_path):
    house[["mains"]].assign(kettle=house["kettle"] / 1000).to_csv(tmp_path / "meter.csv")
    command = ["train", "meter.csv", "model", "--model=mcnilm", "--set=sub_model=co"]
    done = subprocess.run(
        [sys.executable, nilmtk_mc_cli.__file__, *command], cwd=tmp_path, capture_output=True
    )
    assert re.search(b"warning: .*'kettle'.* kW", done.stderr)


def test_a_mistyped_year_in_a_nilmtk_file_is_named(cli, refused, model, house):
    times = house.index.delete(5).insert(5, house.index[5].replace(year=2042))
    write_dataset(house.set_axis(times), "typo.h5")
    assert "2042-01-01 00:05 is far from" in refused("train", "typo.h5", "new")
    assert "--end" in refused("disaggregate", model, "typo.h5", "out.csv")
    assert cli("disaggregate", model, "typo.h5", "out.csv", "--end", "2025").status == 0


def test_readings_are_averaged_and_held_across_jitter_only(tmp_path):
    fine = simulate_house(1, period=10)[["mains"]]
    fine.to_csv(tmp_path / "fine.csv")
    [home] = read_homes(tmp_path / "fine.csv", None, Request((), None, None, 60), {})
    np.testing.assert_allclose(home.mains, fine.resample("60s").mean().dropna(), rtol=1e-5)

    seconds = np.delete(np.arange(50) * 60 + np.resize([0, 1, -1], 50), [20, 21, 22])
    jittery = pd.DataFrame({"mains": 100.0}, pd.to_datetime(1704067200 + seconds, unit="s"))
    jittery.to_csv(tmp_path / "jittery.csv")
    [home] = read_homes(tmp_path / "jittery.csv", None, Request((), None, None, 60), {})
    steps = np.diff(home.mains.index.asi8) // 10**9
    assert (steps > 60).sum() == 1


def test_the_legs_of_a_supply_are_added(tmp_path):
    frame = raw.house("US/Eastern")
    convert_redd(raw.write_redd(tmp_path, frame), tmp_path / "redd.h5")
    [home] = read_homes(tmp_path / "redd.h5", None, Request(None, None, None, None), {})
    assert list(home.appliances) == ["microwave", "fridge", "dish washer"]
    assert home.mains.index.equals(frame.index)
    np.testing.assert_allclose(home.mains["power", "apparent"], frame["mains"])


@pytest.mark.parametrize("house_number", [1, 3])
def test_circuits_that_share_a_raw_name_are_told_apart(tmp_path, house_number):
    watts = raw.house("US/Eastern")["mains"][:5] * 0
    for channel in range(1, 21):
        path = tmp_path / f"house_{house_number}" / f"channel_{channel}.dat"
        raw.write_channel(path, watts + 2**channel)
    convert_redd(tmp_path, tmp_path / "redd.h5")
    [home] = read_homes(tmp_path / "redd.h5", None, Request(None, None, None, None), {})
    assert sum(column.iloc[0] for column in home.appliances.values()) == 2**21 - 2**3
    assert len({usual_name(name) for name in home.appliances}) == len(home.appliances)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("disaggregate nowhere meter.csv out.csv", "no saved model in nowhere"),
        ("disaggregate MODEL none.csv out.csv", "no file none.csv"),
        ("disaggregate MODEL meter.csv out.csv", "every 900 s is too few for a period of 60 s"),
        ("disaggregate MODEL meter.csv meter.csv --overwrite", "is an input"),
        ("disaggregate MODEL meter.csv out.h5", "must end in .csv"),
        ("disaggregate MODEL HOMES out.csv", "--building among 1, 2, 3"),
        ("disaggregate MODEL HOMES out.csv --building 1 --unit kW", "--unit is for CSV"),
        ("disaggregate MODEL HOMES out.csv --building 1 --start 2030", "runs from 2024-01-01"),
        ("train meter.csv new", "no appliance to learn"),
        ("train meter.csv new --end 2020-01-01", "runs from 2024-01-01"),
        ("train meter.csv MODEL", "--overwrite"),
        ("train meter.csv meter.csv", "is a file"),
        ("train HOMES new --building 1 3 --appliances kettle oven", "no appliance 'oven'"),
        ("train HOMES new --model co", "sub_model=co"),
        ("train HOMES new --set seed", "NAME=VALUE"),
    ],
)
def test_mistakes(refused, model, homes, tmp_path, arguments, message):
    simulate_house(1, 900)[["mains"]].to_csv("meter.csv")
    paths = {"MODEL": model, "HOMES": homes}
    assert re.search(message, refused(*(paths.get(word, word) for word in arguments.split())))
    assert [path.name for path in tmp_path.iterdir()] == ["meter.csv"]
