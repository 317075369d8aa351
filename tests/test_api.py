"""Both classes under NILMTK's own API, beside its models."""

import nilmtk
import numpy as np
import pytest
from nilmtk.api import API
from nilmtk.disaggregate import CO, FHMMExact
from pandas.testing import assert_frame_equal

from nilmtk_crf import LinearChainCRFDisaggregator as CRF
from nilmtk_mc import MCNILM
from nilmtk_mc.datasets import simulate_house, write_dataset

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(scope="module")
def experiment(tmp_path_factory):
    path = tmp_path_factory.mktemp("api") / "homes.h5"
    write_dataset([simulate_house(8, seed=seed) for seed in range(2)], path)

    def part(buildings, start, end):
        windows = {building: {"start_time": start, "end_time": end} for building in buildings}
        return {"datasets": {"simulated": {"path": str(path), "buildings": windows}}}

    return {
        "power": {"mains": ["active"], "appliance": ["active"]},
        "sample_rate": 60,
        "appliances": ["fridge", "kettle"],
        "train": part([1, 2], "2024-01-01", "2024-01-07"),
        "test": part([1], "2024-01-07", "2024-01-09")
        | {"metrics": ["mae", "sae", "f1", "state_accuracy", "f1score"]},
    }


def test_ours_beat_the_stock_models_and_load_without_training(experiment, tmp_path):
    classes = {"CRF": CRF, "MC": MCNILM}
    ours = {name: cls({"save-model-path": tmp_path / name}) for name, cls in classes.items()}
    api = API(experiment | {"methods": ours | {"CO": CO({}), "FHMM": FHMMExact({})}})
    assert len(api.errors) == 5
    errors = api.errors[0].mean()
    assert errors[["CRF", "MC"]].max() < errors[["CO", "FHMM"]].min() / 4

    loaded = {
        name: cls({"pretrained-model-path": tmp_path / name}) for name, cls in classes.items()
    }
    again = API(experiment | {"methods": loaded, "train": {"datasets": None}})
    assert_frame_equal(again.errors[0], api.errors[0][["CRF", "MC"]])


@pytest.mark.parametrize("options", [{"chunk_size": 3000}, {"DROP_ALL_NANS": False}])
def test_chunks_and_kept_nans_cost_little_accuracy(experiment, options):
    usual = API(experiment | {"methods": {"CRF": CRF({})}})
    model = CRF({"chunk_wise_training": "chunk_size" in options})
    API(experiment | options | {"methods": {"CRF": model}, "test": {"datasets": {}, "metrics": []}})
    (predicted,) = model.disaggregate_chunk(usual.test_mains)
    assert (predicted - usual.gt_overall).abs().mean(axis=None) < 1.5 * usual.errors[0].mean(
        axis=None
    )


@pytest.fixture
def run_on(experiment, tmp_path):
    def run(house, appliances, **options):
        write_dataset(house, tmp_path / "house.h5")
        window = {1: {"start_time": None, "end_time": None}}
        datasets = {"house": {"path": str(tmp_path / "house.h5"), "buildings": window}}
        part = {"datasets": datasets, "metrics": ["sae", "f1", "state_accuracy"]}
        own = {"appliances": appliances, "methods": {"CRF": CRF({})}, "train": part, "test": part}
        return API(experiment | own | options)

    return run


def test_an_outage_of_a_sub_meter_costs_no_score(run_on):
    house = simulate_house(2)
    house.loc[house.index[500:1500], "fridge"] = np.nan
    api = run_on(house, [("fridge", 1)], DROP_ALL_NANS=False)
    sae, f1, accuracy = (errors.iloc[0, 0] for errors in api.errors)
    assert api.gt_overall.isna().any(axis=None)
    assert sae < 0.1 and f1 > 0.95 and accuracy > 0.95


def test_a_fridge_beside_a_freezer_works_without_synonyms(run_on, monkeypatch):
    monkeypatch.setattr(nilmtk.Appliance, "allow_synonyms", False)
    api = run_on(simulate_house(1).rename(columns={"kettle": "freezer"}), ["fridge", "freezer"])
    assert api.errors[1].min(axis=None) > 0.9


def test_a_freezer_that_is_only_a_synonym_of_the_fridge_is_reported(run_on, caplog):
    run_on(simulate_house(1), ["fridge", "freezer"])
    assert "'fridge' and 'freezer' have the same readings" in caplog.text
