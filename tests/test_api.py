"""Both classes under NILMTK's own API, beside its models."""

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
