"""Accuracy on excerpts of real recordings, through HDF5 and the runner."""

import numpy as np
import pytest

from experiments import compare, methods
from experiments.tasks import read_tasks
from nilmtk_mc.experiment import run_experiment
from nilmtk_mc.experiment.intervals import ALL

pytestmark = pytest.mark.filterwarnings("ignore")

# Test MAE of a plain boosted CRF on the same windows.
FIRST_MODEL = {"redd1": 7.18, "refit2": 7.90, "ukdale2": 2.29, "redd2": 2.72}
OTHER_TASKS = ["ampds_pq", "ampds_pi", "redd1_to_2", "ukdale2_to_refit2", "refit2_to_ukdale2"]


def measured(task, experiment, method):
    run = run_experiment(experiment | {"methods": methods.entries([method]), "seeds": 1})
    means = compare.intervals(task, run).means
    own = means[means["method"].isin(run.methods)].set_index(["metric", "appliance"])["mean"]
    return {"MAE": own["mae", ALL], "TAcc": own["TAcc", ALL], "by appliance": own["mae"].drop(ALL)}


@pytest.fixture(scope="module")
def score(data_folder, tmp_path_factory):
    folder, known = tmp_path_factory.mktemp("houses"), {}

    def score(name, method):
        if (name, method) not in known:
            (task,) = read_tasks(data_folder / "tasks.toml", [name])
            known[name, method] = measured(task, compare.experiment(task, folder), method)
        return known[name, method]

    return score


def test_the_default_crf_keeps_its_accuracy(score):
    ratios = [score(name, "crf")["MAE"] / mae for name, mae in FIRST_MODEL.items()]
    assert np.exp(np.log(ratios).mean()) < 0.85
    assert score("redd2", "crf")["TAcc"] > 92  # a plain boosted CRF has 90.6


@pytest.mark.parametrize("name", [*FIRST_MODEL, *OTHER_TASKS])
def test_no_appliance_runs_away(score, name):
    ours, off = score(name, "crf"), score(name, "off")
    assert ours["MAE"] < off["MAE"]
    for appliance, error in ours["by appliance"].items():
        assert error <= 1.5 * off["by appliance"][appliance] + 2


@pytest.mark.parametrize("stock", ["co", "fhmm"])
def test_chains_beat_the_stock_models(score, stock):
    assert score("redd1", f"mc {{sub_model: {stock}}}")["MAE"] < 0.6 * score("redd1", stock)["MAE"]


@pytest.mark.parametrize(("name", "signal"), [("ampds_pi", "current"), ("ampds_pq", "reactive")])
def test_a_second_signal_helps_the_paper_preset(score, name, signal):
    both = score(name, f"crf {{preset: paper, extra_signals: [{signal}]}}")
    assert both["MAE"] < 0.85 * score(name, "crf {preset: paper}")["MAE"]
