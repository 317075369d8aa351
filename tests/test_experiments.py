"""The experiment commands, on simulated files."""

import re
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest

from experiments import compare, validate
from experiments.mc_paper import protocols
from experiments.mc_paper.__main__ import main as mc_paper
from experiments.tasks import read_tasks
from nilmtk_crf.support.workers import Workers
from nilmtk_mc import Seq2Point
from nilmtk_mc.chaining.scoring import Scorer
from nilmtk_mc.datasets import simulate_house, write_dataset
from tests.helpers import home, recording

pytestmark = pytest.mark.filterwarnings("ignore")

TASKS = """
[task.small]
file = "house.csv"
timezone = "Europe/London"
period = 120
train = ["2024-01-01", "2024-01-04"]
test = ["2024-01-04", "2024-01-05"]
appliances = ["fridge", "kettle"]

[unseen.others]
train = ["fridge.csv", "kettle.csv"]
test = "house.csv"
timezone = "Europe/London"
period = 120
appliances = ["fridge", "kettle"]
"""


@pytest.fixture
def tasks_file(tmp_path):
    simulate_house(4).to_csv(tmp_path / "house.csv", index_label="timestamp")
    (tmp_path / "tasks.toml").write_text(TASKS)
    return tmp_path / "tasks.toml"


def first_row(printed, method):
    """The means of a method's first row, without their intervals."""
    row = re.search(rf"(?m)^{method} (.*)", printed)[1]
    return [float(mean) for mean in re.sub(r"\[.*?\]|\*", "", row).split()]


def moved(table, start, **names):
    return table.set_axis(table.index + (pd.Timestamp(start, tz="UTC") - table.index[0])).rename(
        columns=names
    )


@pytest.mark.parametrize(("command", "window"), [(compare, "test"), (validate, "train")])
def test_always_off_scores_the_mean_watts_and_a_cache_resumes(command, window, tasks_file, capsys):
    options = ["--tasks", "small", "--methods", "lightgbm", "--cache", str(tasks_file.parent)]
    command.main([str(tasks_file), *options])
    printed = capsys.readouterr().out
    trees, off = (first_row(printed, method) for method in ("lightgbm", "Always off"))
    table = read_tasks(tasks_file)[0].table(window)[["fridge", "kettle"]]
    assert off[0] == pytest.approx(table.mean(axis=None), abs=1)
    assert off[-1] == pytest.approx(100 * (table < [50, 2000]).all(axis=1).mean(), abs=1)
    assert trees[0] < off[0]
    command.main([str(tasks_file), *options])
    assert capsys.readouterr().out == printed  # its times included


def test_an_unseen_task_trains_on_homes_with_different_plugs(tasks_file, capsys):
    house = simulate_house(2, 120, seed=1)
    for name in "fridge", "kettle":
        house[["mains", name]].to_csv(tasks_file.with_name(f"{name}.csv"), index_label="timestamp")
    options = ["--methods", "co", "lightgbm", "--output", str(tasks_file.parent)]
    compare.main([str(tasks_file), "--tasks", "others", *options])
    printed = re.search(r"co minus lightgbm +(\d\S*) \[", capsys.readouterr().out)[1]
    written = pd.read_csv(tasks_file.parent / "others/differences.csv")
    assert written.loc[0, "mean"] == pytest.approx(float(printed), abs=0.5)


def test_the_ukdale_protocol_follows_the_papers_dates(tmp_path, capsys):
    names = {"fridge": "fridge freezer", "washing machine": "washer dryer"}
    write_dataset(moved(simulate_house(600, 7200), "2013-03-01", **names), tmp_path / "uk.h5")
    protocol = protocols.of_ukdale(tmp_path / "uk.h5", 7200)
    for (mains, _), day in zip(
        [*protocol.train_and_search(), protocol.test], protocols.UKDALE_DATES[:3], strict=True
    ):
        assert abs(pd.Timestamp(mains.start_times[0]) - pd.Timestamp(day)) < pd.Timedelta("3h")
        assert len(mains) == pytest.approx(182.5 * 12, rel=0.03)

    data = ["--ukdale", str(tmp_path / "uk.h5"), "--period", "7200", "--output", str(tmp_path)]
    mc_paper(["table2", "table3", "table4", "figure2", *data, "--sub-models", "co"])
    printed = capsys.readouterr().out
    assert "Opt-MC 5 25 55 75 80" in " ".join(printed.split())
    assert all(word in printed for word in ("Gre-SC", "Ave-MC", "saved %"))
    assert (tmp_path / "figure2.png").exists()


@pytest.mark.skipif(not find_spec("keras"), reason="needs the extra 'networks'")
def test_the_dataport_protocol_splits_68_homes(tmp_path, capsys):
    names = {"kettle": "air conditioner", "washing machine": "spin dryer"}
    homes = [moved(simulate_house(2, 3600, seed), "2015-06-16", **names) for seed in range(70)]
    homes[3] = homes[3].drop(columns="microwave")
    write_dataset(homes, tmp_path / "dataport.h5")
    protocol = protocols.of_dataport(tmp_path / "dataport.h5")
    parts = [*protocol.train_and_search(), protocol.test]
    assert [len(set(mains.buildings)) for mains, _ in parts] == [41, 13, 14]

    write_dataset(homes[:6], tmp_path / "few.h5")
    options = ["--sub-models", "treecnn", "--settings", "paper", "--params", "{n_epochs: 1}"]
    mc_paper(["table4", "--dataport", str(tmp_path / "few.h5"), *options])
    assert "Dataport, 5 homes" in capsys.readouterr().out


@pytest.mark.skipif(not find_spec("keras"), reason="needs the extra 'networks'")
def test_the_benchmarks_stock_networks_run_in_a_chain(monkeypatch):
    from experiments.benchmarks import network_search

    monkeypatch.setattr(
        network_search, "NETWORK", Seq2Point({"sequence_length": 31, "n_epochs": 1})
    )
    data = recording(home()["mains"]), home()[["heater", "cooler"]].to_numpy()
    pool = network_search.StockPool(*data)
    (loss,) = Scorer(pool, *data, "mae", [0, 0], Workers(1)).losses([(0, 1)])
    assert np.isfinite(loss)
    assert set(pool.models) == {((), 0), ((0,), 1)}
