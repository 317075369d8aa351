from types import SimpleNamespace

import pytest

from nilmtk_crf import LinearChainCRFDisaggregator
from nilmtk_mc.datasets import simulate_house, write_dataset
from nilmtk_mc.experiment import run_experiment
from nilmtk_mc.shipped.homes import home_of_building
from nilmtk_mc.shipped.model import pretrained


@pytest.mark.parametrize(
    "names, buildings, home",
    [
        (["UK-DALE", "test", "data"], {5: "house_5"}, "UK-DALE 5"),
        (["REFIT", "REFIT 14", "data"], {14: "House15", 1: "House1"}, "REFIT 15"),
        (["IDEAL", "x", "y"], {1: "home105"}, "IDEAL 105"),
        (["ukdale_house2_30s", "test", "copy"], {1: ""}, "UK-DALE 2"),
        (["meter", "uk dale 2", "meter"], {1: ""}, "UK-DALE 2"),
        (["house2", "UKDALE", "house2"], {1: ""}, "UK-DALE 2"),
        (["ukdale2017", "a", "ukdale_60s"], {1: ""}, "UK-DALE 1"),
        (["ukdale2", "a", "b"], {1: "", 2: ""}, "UK-DALE 1"),
        (["second_recording", "economy", "idealised"], {1: ""}, None),
    ],
)
def test_a_home_is_told_by_its_names(names, buildings, home):
    described = {
        n: SimpleNamespace(metadata={"original_name": own}) for n, own in buildings.items()
    }
    dataset = SimpleNamespace(metadata={"name": names[0]}, buildings=described)
    known = ["UK-DALE", "REFIT", "IDEAL", "ECO"]
    assert home_of_building(dataset, next(iter(buildings)), names[1:], known) == home


def test_a_model_is_not_scored_on_a_home_that_it_saw(tmp_path):
    house, path = simulate_house(1), tmp_path / "refit.h5"
    write_dataset([house, house], path)
    fitted = LinearChainCRFDisaggregator({"save_model_path": tmp_path})
    fitted.partial_fit([house[["mains"]]], [(own, [house[[own]]]) for own in ("fridge", "kettle")])
    model = LinearChainCRFDisaggregator({"pretrained_model_path": tmp_path})
    model.trained_on_ = ["REFIT 1", "Tracebase"]

    def run(train, test, **keys):
        stages = {
            stage: {"datasets": {"d": {"path": path, "buildings": dict.fromkeys(numbers)}}}
            for stage, numbers in [("train", train), ("test", test)]
            if numbers
        }
        shared = {"sample_rate": 60, "appliances": ["fridge"], "methods": {"old": model}}
        return run_experiment(shared | stages | keys)

    assert list(run([1], [2]).pred_overall["old"]) == ["fridge"]
    assert run([2], [1], site_only=True).pred_overall["old"]["fridge"].any()
    with pytest.raises(ValueError, match="old has already learned from REFIT 1"):
        run([2], [1])
    with pytest.raises(ValueError, match="old has already learned from REFIT 1"):
        run([1, 2], [], folds="buildings")


@pytest.mark.parametrize("key", ["preset", "seed", "save-model-path", "pretrained_model_path"])
def test_the_pretrained_model_takes_no_parameter_of_training(key):
    with pytest.raises(ValueError, match=f"no parameter '{key}'"):
        pretrained({key: 1})
