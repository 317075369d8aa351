from collections import Counter
from itertools import pairwise, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from experiments.crf_paper import houses, speed, validation
from experiments.crf_paper.__main__ import main
from experiments.crf_paper.majority import Majority
from experiments.crf_paper.redd import busiest_rows
from experiments.crf_paper.sparse_hmm import SparseHMM
from experiments.crf_paper.svm import SVM
from experiments.tasks import mains_frames, training_frames
from nilmtk_mc.datasets import write_dataset
from nilmtk_mc.experiment import fitting

REDD_WATTS = dict(zip(houses.REDD_STATES, [50, 400, 1800, 0, 160, 1200, 0, 770], strict=True))


def table_of(columns, period=3):
    table = pd.DataFrame(columns, dtype=float)
    return table.set_axis(pd.date_range("2024-01-01", None, len(table), f"{period}s", tz="UTC"))


def switched(levels, rows, period):
    rng = np.random.default_rng(0)
    columns = {name: np.repeat(rng.random(rows // 10) < 0.2, 10) * w for name, w in levels.items()}
    table = table_of(columns, period)
    return table.assign(mains=table.sum(axis=1) + 30)


def fit_and_predict(model, train, test):
    model.partial_fit(*training_frames(train, ["load"]))
    return model.disaggregate_chunk(mains_frames(test))[0]["load"].to_numpy()


@pytest.mark.parametrize("baseline", [Majority, SparseHMM, SVM])
def test_baselines_do_not_learn_from_rows_without_a_label(baseline):
    table = switched({"load": 500}, 600, 3)
    holed = table.assign(load=table["load"].mask(np.arange(600) % 13 == 0))
    watts = [fit_and_predict(baseline({}), train, table) for train in (holed, table)]
    np.testing.assert_array_equal(*watts)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("houses")
    redd = table_of(pd.concat([switched(REDD_WATTS | {"sockets 2": 1000}, 300, 3)] * 3))
    write_dataset({1: redd * 2, 2: redd}, folder / "redd.h5", mains_type="apparent")
    ampds = switched({"HPE": 1800, "dish washer": 1800, "kettle": 0}, 3000, 60)
    ampds["mains current"] = ampds["mains"] / 120 + ampds["HPE"] / 1000
    write_dataset(ampds, folder / "ampds.h5")
    write_dataset(ampds[["mains", "kettle"]], folder / "other.h5")
    return folder, redd, ampds


@pytest.fixture
def run(files, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(validation, "N_FOLDS", 3)

    def run(result, file, *options):
        main([result, str(files[0] / file), "--out", str(tmp_path), *options])
        lines = [line.split("|")[1:-1] for line in capsys.readouterr().out.splitlines()]
        return [[cell.strip() for cell in cells] for cells in lines if cells]

    return run


@settings(max_examples=10)
@given(st.integers(0, 10**6))
def test_the_sparse_hmm_picks_the_likeliest_pair_of_states(seed):
    rng = np.random.default_rng(seed)
    loads = rng.choice([0, 10, 20], 150).tolist()
    mains = (loads + rng.choice([0, 10, 25], 150, p=[0.6, 0.38, 0.02])).tolist()
    test = rng.choice([0, 10, 20, 25, 30, 99], 40).tolist()
    train = table_of({"mains": mains, "load": loads})
    found = fit_and_predict(SparseHMM({}), train, table_of({"mains": test}))

    times, left = Counter(loads), Counter(loads[:-1])
    moves, emits = Counter(pairwise(loads)), Counter(zip(loads, mains, strict=True))
    for (before, now), watts in zip(pairwise(test), found[1:], strict=True):
        odds = {
            (i, j): emits[i, before] * moves[i, j] / left[i] * emits[j, now] / times[j]
            for i, j in product(times, repeat=2)
        }
        best = max(odds.values())
        assert watts in ([j for (_, j), p in odds.items() if p > best - 1e-9] if best else [0])


@pytest.mark.parametrize("kernel", ["rbf", "linear", "sigmoid"])
def test_an_svm_separates_a_lone_load(kernel):
    table = switched({"load": 500}, 400, 3)
    model = SVM({"kernel": kernel, "max_rows": 100})
    np.testing.assert_array_equal(fit_and_predict(model, table, table), table["load"])
    assert model.classifiers_[0][-1].shape_fit_ == (100, 1)
    assert not fit_and_predict(model, table.assign(load=0), table).any()


def test_majority_is_the_commonest_state():
    table = table_of({"mains": 1000, "load": [0] * 3 + [100] * 3 + [900] * 4})
    assert set(fit_and_predict(Majority({"states": {"load": [50, 500]}}), table, table)) == {900}


def test_accuracies_by_hand():
    truth = pd.DataFrame({"a": [0, 100, 900, 900], "b": [0, 0, 0, 100]})
    predicted = pd.DataFrame({"a": [0, 900, 900, 0], "b": [0, 0, 0, 0]})
    scores = validation.accuracies(truth, predicted, {"a": [50, 500], "b": [50]})
    assert scores == {"Acc": 62.5, "on/off": 75, "TAcc": 50}
    on = validation.on_duration_accuracy(truth["a"], predicted["a"], [50, 500])
    assert on == pytest.approx(200 / 3)


def test_a_fold_is_contiguous_unseen_and_kept(tmp_path, monkeypatch):
    table = table_of({"mains": 100, "load": np.repeat(10 * np.arange(10), 5)})
    params = {"states": {"load": []}}  # one state, whose level is the median of the training rows
    found = validation.cross_predict("majority", table, ["load"], tmp_path, **params)
    assert found["load"].tolist() == [50] * 25 + [40] * 25
    monkeypatch.setattr(fitting, "fit", lambda *_: pytest.fail("trained again"))
    assert found.equals(validation.cross_predict("majority", table, ["load"], tmp_path, **params))
    with pytest.raises(pytest.fail.Exception):
        validation.cross_predict("majority", table + 1, ["load"], tmp_path, **params)


def test_redd_is_house_2_with_both_outlets_summed(files):
    folder, redd, _ = files
    table = houses.read_redd(folder / "redd.h5")
    np.testing.assert_array_equal(table["mains"], redd["mains"])
    np.testing.assert_array_equal(table["sockets"], redd["sockets"] + redd["sockets 2"])


def test_the_excerpt_is_where_most_appliances_switch():
    table = table_of(dict.fromkeys(houses.SEVEN_LOADS, np.zeros(500)))
    table.iloc[100:, 0] = table.iloc[300:, 1] = table.iloc[320:, 2] = 2000
    table.iloc[200, 3:] = 2000  # a blip
    rows = busiest_rows(table)
    assert rows.start < 290 < 330 < rows.stop == rows.start + 51


def test_table_4(run):
    rows = run("table4", "redd.h5", "--methods", "paper", "majority")
    published, acc, on_off, total = (row[1:] for row in rows if row[0] == "7 loads")
    assert published[0] == "96.68"
    assert float(on_off[0]) >= float(acc[0]) > 99 > float(acc[1]) > float(total[1])


def test_a_lone_load_is_found_exactly_in_its_own_sum(run):
    options = ["--methods", "linear", "--loads", "1"]
    assert float(run("table4", "redd.h5", *options)[-1][1]) < 95
    assert run("table4", "redd.h5", *options, "--summed-mains")[-1] == ["1 load", "100.00"]


def test_tables_2_and_3(run):
    assert [row[:2] for row in run("table2", "ampds.h5")[2:]] == [
        ["DWE", "8, 300"],
        ["HPE", "500, 2000"],
    ]
    assert run("table3", "ampds.h5")[-1] == ["HPE", "0, 3, 39", "0"]


def test_figure_10_shows_what_current_adds(run, tmp_path):
    _, power, both = run("figure10", "ampds.h5", "--methods", "paper")[-3]
    assert float(power) < 90 < 99 < float(both)
    assert (tmp_path / "crf-figure10.png").exists()


@pytest.mark.parametrize("number", [3, 4, 7, 8, 9])
def test_figures_are_written(run, tmp_path, number):
    run(f"figure{number}", "ampds.h5" if number == 3 else "redd.h5", "--methods", "majority")
    assert (tmp_path / f"crf-figure{number}.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["table2", "none.h5"], "no file"),
        (["table2", "other.h5"], "none of the meters"),
        (["table4", "ampds.h5"], "REDD house 2 has"),
        (["table4", "redd.h5", "--building", "5"], "no building 5"),
        (["figure10", "ampds.h5", "--signal", "reactive"], "no 'reactive'"),
    ],
)
def test_the_wrong_file_is_refused_by_cause(run, capsys, arguments, cause):
    with pytest.raises(SystemExit):
        run(*arguments)
    assert cause in capsys.readouterr().err


def test_the_speed_contenders_solve_the_same_problem(files):
    data = speed.read(files[0] / "redd.h5", None, "2024-01-01 00:30")
    plain, ours = speed.plain(*data), speed.preset(*data, {"max_iterations": 200})
    assert ours["weights"] == plain["weights"]
    assert ours["objective"] == pytest.approx(plain["objective"], rel=1e-3)
