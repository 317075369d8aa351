from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, mean_absolute_error

from experiments.in_memory import building_of
from experiments.mc_paper.jackknife import scores_of
from experiments.mc_paper.protocols import Protocol, of_task
from experiments.mc_paper.reasons import reasons
from experiments.mc_paper.study import Study
from experiments.tasks import Task
from nilmtk_mc import MCNILM
from tests.helpers import LOADS, home

METRICS = {
    "mae": mean_absolute_error,
    "sae": lambda truth, watts: abs(watts.sum() / truth.sum() - 1),
    "f1": lambda truth, watts: f1_score(truth >= 50, watts >= 50),
}


@pytest.mark.parametrize("metric", METRICS)
def test_scores_leave_out_each_stretch_of_labelled_rows(metric):
    truth, watts = np.random.default_rng(0).uniform(0, 100, (2, 200))
    expected = [
        METRICS[metric](truth[kept], watts[kept])
        for kept in np.arange(200) // 20 != np.arange(-1, 10)[:, None]
    ]
    truth, watts = np.insert(truth, [7] * 30, np.nan), np.insert(watts, [7] * 30, 900)
    np.testing.assert_allclose(scores_of(truth, watts, metric, 50), expected)


def test_a_task_with_the_papers_dates_is_split_into_its_halves(tmp_path):
    times = pd.date_range("2013-03-01", "2014-11-01", freq="6h", tz="UTC", name="timestamp")
    file, dates = tmp_path / "house.csv", ["2013-04-01", "2014-04-01", "2014-10-01"]
    pd.DataFrame({"mains": 90, "fridge": 50}, times).to_csv(file)
    windows = tuple(dates[:2]), tuple(dates[1:])
    protocol = of_task(Task("own", [file], file, "UTC", 21_600, *windows, ["fridge"], {}, {}))
    parts = [*protocol.train_and_search(), protocol.test]
    assert [len(mains) / 4 for mains, _ in parts] == [183, 182, 183]
    train, search = replace(protocol, search_every=7).train_and_search()
    assert len(train[0]) / 4 == 183
    assert search[0].lengths.tolist() == [4] * 26


def test_the_papers_setting_is_mcnilms_gba_without_a_refit():
    names = sorted(LOADS)
    homes = [building_of(home(1500, seed), names) for seed in range(3)]
    protocol = Protocol("home", names, "co", (homes[:2], homes[2:]), [1], {})
    study = Study(protocol, "co", {}, 4, None)
    params = {"sub_model": "co", "search": "gba", "refit": False, "search_split": [1], "seed": 4}
    model = MCNILM(params)
    model.fit_arrays(names, *protocol.known)
    mains, watts = protocol.test
    expected = np.abs(model.predict_arrays(mains) - watts).mean()
    assert study.test_scores(study.chains("gba", 3))[0] == pytest.approx(expected, rel=1e-5)
    table = reasons(study).loc["search"].map(lambda scores: scores[0])
    assert list(table.index) == [" > ".join(chain) for chain in model.chains_.values()]
    np.testing.assert_allclose(table["alone"] - table["the chain"], model.chain_scores_, rtol=1e-5)
