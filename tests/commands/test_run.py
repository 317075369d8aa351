import csv
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tables
import yaml
from nilmtk.dataset_converters import convert_redd
from nilmtk.disaggregate import Mean

from nilmtk_crf.support.quiet import quiet
from nilmtk_mc import MCNILM
from nilmtk_mc.datasets import convert_ampds2, simulate_house, write_dataset
from nilmtk_mc.experiment import run_experiment
from nilmtk_mc.output import SCORED
from nilmtk_mc.results import comparison, tidy_results
from tests.commands.conftest import ODD_NAMES
from tests.datasets import raw
from tests.report.pages import Page

TRAIN = {"start_time": "2024-01-01", "end_time": "2024-01-03"}
TEST = {"start_time": "2024-01-03", "end_time": "2024-01-05"}


def stage(path, buildings):
    return {"datasets": {"sim_1": {"path": str(path), "buildings": buildings}}}


@pytest.fixture
def experiment(homes):
    return {
        "sample_rate": 60,
        "appliances": ["fridge", "kettle"],
        "methods": {"Mean": None},
        "train": stage(homes, {1: TRAIN}),
        "test": stage(homes, {1: TEST, 2: TEST}),
    }


def saved(experiment):
    Path("trial.yaml").write_text(yaml.safe_dump(experiment, sort_keys=False))
    return "trial.yaml"


def test_scores_are_stock_apis_and_every_building_is_reported(cli, experiment, homes, house):
    assert cli("run", saved(experiment)).status == 0
    assert not tables.file._open_files.get_handlers_by_name(str(homes))
    scores = pd.read_csv("trial-results/metrics.csv")

    experiment["test"]["metrics"] = ["mae", "f1", "sae"]
    power = {"mains": ["active"], "appliance": ["active"]}
    api = raw.stock_api(experiment | {"power": power, "methods": {"Mean": Mean({})}})
    pd.testing.assert_frame_equal(scores, tidy_results(api))
    fridge = house["fridge"]
    error = (fridge["2024-01-03":] - fridge[:"2024-01-02"].mean()).abs().mean()
    assert list(scores.iloc[0]) == ["sim_1", 1, "Mean", "fridge", "mae", pytest.approx(error, 0.01)]

    page = Page("trial-results/report.html")
    assert {"sim_1, building 1", "sim_1, building 2", f"{scores['value'][0]:.1f}"} < {*page.texts}
    assert len(page.views) == 2


def test_awkward_names_stay_text(cli, experiment, homes, tmp_path):
    names = [*ODD_NAMES.values(), "Fridge", "freezer", ["fridge", 2]]
    methods = {"<i>": {"model": "MCNILM", "sub_model": "co", "max_length": 1}}
    experiment |= {"appliances": names, "methods": methods}
    experiment |= {"train": stage(homes, {3: TRAIN}), "test": stage(homes, {3: TEST})}
    assert cli("run", saved(experiment), "-o", "out").status == 0

    assert {path.name for path in tmp_path.rglob("*")} == {*("trial.yaml", "out", *SCORED)}
    with Path("out/metrics.csv").open() as file:
        written = [row["appliance"] for row in csv.DictReader(file) if row["metric"] == "mae"]
    assert written == ["../x", "<b>", "'=1+1", "$a^$", "fridge", "freezer", "fridge 2"]
    page = Page("out/report.html")
    assert not {"b", "i"} & {*page.tags}
    assert {*ODD_NAMES.values(), "<i>", "Chains"} < {*page.texts}


def test_each_name_finds_its_own_meter(experiment, homes, house):
    experiment |= {"appliances": ["fridge", "freezer", "fridge 2"], "methods": {"Mean": Mean({})}}
    experiment |= {"train": stage(homes, {3: TRAIN}), "test": stage(homes, {3: TEST})}
    run = run_experiment(experiment)
    watts = house["fridge"]["2024-01-03":].mean()
    np.testing.assert_allclose(run.gt_overall.mean(), [watts, 7, watts / 2], rtol=0.01)
    kwh = run.tested["sim_1", 3].energy.loc["freezer"]
    np.testing.assert_allclose(kwh, 7 * len(run.gt_overall) / 60 / 1000)


def test_a_file_from_nilmtks_own_converter_runs(tmp_path):
    frame = raw.house("US/Eastern")
    for number in range(1, 7):
        raw.write_channel(tmp_path / f"house_{number}" / "channel_1.dat", frame["mains"][:9])
    with quiet():
        convert_redd(str(raw.write_redd(tmp_path, frame)), str(tmp_path / "redd.h5"))
    experiment = raw.experiment(tmp_path / "redd.h5", 2, frame, {"Mean": Mean({})})
    with pytest.raises(ValueError, match=r"train data data.* mains has apparent power, not active"):
        run_experiment(experiment)
    del experiment["power"]
    mae = comparison(tidy_results(run_experiment(experiment)), "appliance")["mae"]
    assert mae["fridge"] == pytest.approx(
        (frame["fridge"] - frame["fridge"].mean()).abs().mean(), 0.1
    )
    with pytest.raises(ValueError, match="electric stove is described in the file but has no"):
        run_experiment(experiment | {"appliances": ["electric stove"]})


MISTAKES = [
    ("path: ", "path: no/", "there is no file no/"),
    (r"path: \S+", "path: trial.yaml", "not a NILMTK file"),
    ("        2:", "        9:", "no building 9; the file has 1, 2, 3"),
    ("        2:", "        1:", "line .*'1' is repeated"),
    ("- kettle", "- toaster", "no training building has 'toaster'.* the appliances are 'fridge', "),
    ("- kettle", "- freezer", "'fridge' and 'freezer' are the same meter"),
    ("- kettle", "- Fridge", "'fridge' twice"),
    ("2024-01-01", "2024-01-04", "not before its end"),
    ("2024-01-01", "01/02/2024", "not a time such as 2024-01-31"),
    (
        "2024",
        "2023",
        "no readings from 2023-01-01 .* runs from 2024-01-01 00:00 to 2024-01-04 23:59",
    ),
    ("end_time", "end", "no setting 'end'. Did you mean 'end_time'"),
    ("sample_rate: 60", "", "needs 'sample_rate'"),
    ("sample_rate: 60", "sample_rate: 1min", "whole number"),
    ("^", "power: {mains: [apparent]}\n", "has active power, not apparent"),
    ("end_time: '2024-01-03'", "", "overlaps the training window; give both windows"),
    ("Mean: null", "CRF v1.2: {}", "no model 'CRF v1.2'"),
    ("Mean: null", "CRF: &a {save_model_path: a}\n  MCNILM: *a", "two methods save to"),
    ("test:", "test:\n  metrics: [accuracy]", "no metric 'accuracy'; there are mae"),
    ("Mean: null", "Mean: null\n  CFR: {}", "no model 'CFR'. Did you mean 'crf'"),
    ("Mean: null", "Mean: null\n  CRF: {sed: 1}", "method CRF: .*'seed'"),
    ("Mean: null", "Mine: {model: no_such.Model}", "no_such"),
    ("Mean: null", "Mean: [", "trial.yaml: line"),
    ("Mean: null", "Mean: fast", "method Mean: it must be a mapping"),
    ("Mean: null", "{}", "methods is empty"),
    ("        2:", "        two:", "buildings.two should be a valid integer"),
    ("^", "DROP_ALL_NANS: maybe\n", "DROP_ALL_NANS should be a valid boolean.*'maybe'"),
    ("(?s).*", "", "must be a mapping"),
]


@pytest.mark.parametrize(("old", "new", "message"), MISTAKES)
def test_mistakes_are_found_before_training(refused, experiment, monkeypatch, old, new, message):
    monkeypatch.setattr(Mean, "partial_fit", lambda *_: pytest.fail("training began"))
    path = Path(saved(experiment))
    path.write_text(re.sub(old, new, path.read_text()))
    assert re.search(message, refused("run", path))
    assert not Path("trial-results").exists()


def test_what_was_read_is_printed_for_each_building(cli, experiment, house):
    half = house.assign(fridge=house["fridge"][: len(house) // 2])
    write_dataset([half.drop(columns="kettle"), house], "two.h5")
    experiment |= {
        "train": stage("two.h5", {1: None, 2: TRAIN}),
        "test": stage("two.h5", {2: TEST}),
    }
    first, second, third = cli("run", saved(experiment)).out.split("data sim_1, building ")[1:]
    kwh = float(re.search(r"([\d.]+) kWh", first)[1])
    assert kwh == pytest.approx(house["mains"].sum() / 60_000, rel=0.01)
    assert "fridge 50%" in first
    assert "Not metered here: kettle" in first
    assert "Not metered" not in second
    assert third.startswith("2: 2024-01-03 00:00 to 2024-01-04 23:59")


def test_a_plug_that_goes_by_its_number_is_printed_as_used(cli, experiment):
    printed = cli("run", saved(experiment | {"appliances": [2]})).out
    assert "Appliances: 2 (fridge)\n  Meters not used: dish washer," in printed


def test_a_mistyped_year_is_named(refused, experiment, house):
    stray = house[:1].set_axis([house.index[0].replace(year=2042)])
    write_dataset(pd.concat([house, stray]), "typo.h5")
    experiment["train"] = stage("typo.h5", {1: None})
    assert "2042-01-01 00:00 is far from" in refused("run", saved(experiment))


def test_testing_on_training_data_on_purpose_is_pointed_out(experiment, homes, caplog):
    run_experiment(experiment | {"methods": {"Mean": Mean({})}, "test": stage(homes, {1: TRAIN})})
    assert "overlaps the training window" in caplog.text


def test_a_raw_name_is_refused_where_it_would_change_f1(tmp_path):
    frame = raw.house("America/Vancouver")
    convert_ampds2(raw.write_ampds(tmp_path, frame), tmp_path / "ampds.h5")
    experiment = raw.experiment(tmp_path / "ampds.h5", 1, frame, {"Mean": Mean({})})
    experiment["appliances"] = ["DWE", "FGE"]
    assert run_experiment(experiment).appliances == ["DWE", "FGE"]
    experiment["test"]["metrics"] = ["f1"]
    with pytest.raises(ValueError, match="call 'FGE' 'fridge'"):
        run_experiment(experiment)


def test_each_meter_gives_api_one_type_of_power(experiment, house, tmp_path):
    write_dataset(house, apparent := tmp_path / "apparent.h5", mains_type="apparent")
    write_dataset(house.assign(**{"mains apparent": 5.0}), both := tmp_path / "both.h5")
    experiment |= {"methods": {"Mean": Mean({})}, "test": stage(apparent, {1: TEST})}
    assert list(run_experiment(experiment).test_mains[0]) == [("power", "apparent")]
    experiment |= {"train": stage(both, {1: TRAIN}), "power": {"mains": ["active", "apparent"]}}
    assert list(run_experiment(experiment).train_mains[0]) == [("power", "apparent")]


def test_chunks_lose_no_rows_where_meters_differ_in_period(experiment, tmp_path):
    fine = simulate_house(4, period=10)
    fine.loc[fine.index.second > 0, ["fridge", "kettle"]] = np.nan
    write_dataset(fine, path := tmp_path / "fine.h5")
    methods = {
        "joint": MCNILM({"sub_model": "co", "max_length": 1}),
        "chunks": MCNILM({"sub_model": "co", "max_length": 1, "chunk_wise_training": True}),
        "Mean": Mean({}),
    }
    experiment |= {"train": stage(path, {1: TRAIN}), "test": stage(path, {1: TEST})}
    predicted = run_experiment(experiment | {"methods": methods, "chunk_size": 500}).pred_overall
    pd.testing.assert_frame_equal(predicted["chunks"], predicted["joint"])
    mean = fine["fridge"][:"2024-01-02"].mean()
    np.testing.assert_allclose(predicted["Mean"]["fridge"], mean, rtol=0.01)


def test_a_saved_model_is_kept_and_runs_on_its_own_appliances(cli, refused, experiment, house):
    house[["mains", "fridge", "kettle"]].rename(columns=str.upper).to_csv("meter.csv")
    assert cli("train", "meter.csv", "saved", "--model=mcnilm", "--set=sub_model=co").status == 0
    experiment["methods"] = {"MCNILM": {"save_model_path": "saved"}}
    assert "--overwrite" in refused("run", saved(experiment))
    experiment["methods"] = {"MCNILM": {"pretrained_model_path": "saved"}}
    other = experiment | {"appliances": ["fridge"]}
    assert "trained on ['fridge', 'kettle']" in refused("run", saved(other))
    assert cli("run", saved(experiment)).status == 0


def test_earlier_results_are_kept(refused, experiment):
    Path("trial-results").mkdir()
    Path("trial-results/report.html").write_text("earlier")
    assert "--overwrite" in refused("run", saved(experiment))
    assert Path("trial-results/report.html").read_text() == "earlier"
