import os
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import yaml
from nilmtk.disaggregate import CO, Disaggregator, Mean

import nilmtk_mc_cli
from nilmtk_crf.support.saving import MODEL_FILE
from nilmtk_mc import MCNILM
from nilmtk_mc.datasets import write_dataset
from nilmtk_mc.experiment import read_experiment, run_experiment
from nilmtk_mc.output import write_results
from nilmtk_mc.results import comparison, tidy_results
from tests.experiment.conftest import stage


class Dice(Disaggregator):
    """Predicts a number that it draws from the global generator, or its `seed`."""

    def __init__(self, params):
        self.MODEL_NAME, self.chunk_wise_training = "Dice", False
        self.scale = params.get("scale", 1)
        if "seed" in params:
            self.seed = params["seed"]

    def partial_fit(self, mains, appliances):
        self.watts = {
            n: self.scale * getattr(self, "seed", np.random.rand()) for n, _ in appliances
        }

    def disaggregate_chunk(self, mains):
        return [pd.DataFrame(self.watts, mains[0].index)]


class Strict(Dice):
    def __init__(self, params):
        if params:
            raise ValueError("no parameters")
        super().__init__(params)


class Fatal(Dice):
    """Kills its process at the seed that the environment names."""

    def partial_fit(self, mains, appliances):
        if os.environ.get("FATAL_SEED") == str(self.seed):
            os.kill(os.getpid(), signal.SIGKILL)
        super().partial_fit(mains, appliances)


@pytest.fixture
def study(experiment, street):
    return experiment | {"train": stage(street[0], 3), "test": stage(street[0], 4), "seeds": 2}


def folded(experiment, street, folds, *numbers):
    train = stage(street[0], *numbers)
    return experiment | {"train": train, "test": None, "folds": folds, "methods": {"Mean": {}}}


def by_seed(run, method):
    return [tested["sim", 4].predictions[method].iloc[0, 0] for tested in run.by_seed.values()]


def test_a_building_is_predicted_from_the_others_alone(experiment, street):
    _, homes = street
    methods = {"Mean": {}, "MCNILM": {"sub_model": Mean, "max_length": 1}}
    run = run_experiment(folded(experiment, street, "buildings", 1, 2, 3, 4) | {"methods": methods})
    for (_, number), tested in run.tested.items():
        others = pd.concat([home for n, home in homes.items() if n != number])[run.appliances]
        np.testing.assert_allclose(tested.predictions["Mean"].iloc[0], others.mean(), rtol=0.01)
        np.testing.assert_allclose(tested.predictions["MCNILM"].max(), others.mean(), rtol=0.01)
    scores = tidy_results(run)
    assert (scores["fold"] == scores["building"]).all()
    off = scores.query("method == 'Always off' and metric == 'mae' and building == 3")
    np.testing.assert_allclose(off["value"], homes[3][run.appliances].mean(), rtol=0.01)


def test_a_block_of_time_is_predicted_from_the_rest_alone(experiment, street):
    run = run_experiment(folded(experiment, street, 3, 3))
    tested = run.tested["sim", 3]
    assert tested.folds.is_monotonic_increasing
    assert np.ptp(tested.folds.value_counts()) <= 1
    for fold, watts in tested.predictions["Mean"].groupby(tested.folds):
        rest = tested.truth[tested.folds != fold]
        np.testing.assert_allclose(watts.mean(), rest.mean(), rtol=1e-3)
    assert set(run.scores["fold"]) == {1, 2, 3}


def test_seeds_reach_every_kind_of_model(study):
    given = Dice({})
    methods = {"global": given, "copied": Dice({"seed": 10}), "built": {"model": Dice, "seed": 20}}
    methods |= {"unasked": {"model": Dice}, "strict": {"model": Strict}}
    state = np.random.get_state()[1].copy()
    run = run_experiment(study | {"methods": methods}, n_jobs=2)
    drawn = [np.random.RandomState(seed).rand() for seed in (0, 1)]
    np.testing.assert_allclose(by_seed(run, "global"), drawn, rtol=1e-6)
    assert (by_seed(run, "copied"), by_seed(run, "built")) == ([10, 11], [20, 21])
    assert (by_seed(run, "unasked"), by_seed(run, "strict")) == ([0, 1], by_seed(run, "global"))
    assert not hasattr(given, "watts")
    np.testing.assert_array_equal(np.random.get_state()[1], state)


def test_a_seed_of_ours_is_that_of_a_model_given_it(study):
    params = {"sub_model": "fhmm", "max_length": 1}
    study |= {"appliances": ["microwave"]}
    run = run_experiment(study | {"methods": {"MC": MCNILM(params)}}, n_jobs=2)
    alone = run_experiment(study | {"seeds": None, "methods": {"MC": MCNILM(params | {"seed": 1})}})
    assert run.by_seed[1]["sim", 4].predictions["MC"].equals(alone.pred_overall["MC"])
    assert run.chains == {"MC": {"microwave": ("microwave",)}}


def test_a_grid_is_a_method_for_each_point(study):
    methods = {"D": {"model": Dice, "grid": {"scale": [1, 100]}}}
    run = run_experiment(study | {"methods": methods})
    small, large = by_seed(run, "D (scale=1)"), by_seed(run, "D (scale=100)")
    assert (small, large) == ([0, 1], [0, 100])


def test_a_job_is_reused_only_for_the_same_data_parameters_and_code(
    study, street, tmp_path, monkeypatch
):
    def reused(scale=1, **changes):
        methods = {"Mine": {"model": "my_model.Mine", "scale": scale}, "CO": CO({})}
        run = run_experiment(study | {"methods": methods} | changes, cache_dir=tmp_path / "jobs")
        return list(run.times["reused"].astype(int))

    source = tmp_path / "my_model.py"
    source.write_text(f"from {__name__} import Dice\nclass Mine(Dice): pass\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert reused(seeds=1) == [0, 0]
    assert reused() == [1, 0, 1, 0]
    assert reused(scale=2) == [0, 0, 1, 1]
    source.write_text(source.read_text() + "# changed\n")
    assert reused() == [0, 0, 1, 1]
    changed = street[1][3].copy()
    changed.iloc[500, 1] += 1
    write_dataset({3: changed}, tmp_path / "changed.h5")
    assert reused(seeds=1, train=stage(tmp_path / "changed.h5", 3)) == [0, 0]


@pytest.mark.parametrize(("given", "file"), [("first.pt", "first.pt"), ("", MODEL_FILE)])
def test_a_job_is_not_reused_once_a_file_that_it_names_changes(given, file, study, tmp_path):
    def reused(weights):
        (tmp_path / file).write_bytes(weights)
        methods = {"D": {"model": Dice, "weights": tmp_path / given}}
        run = run_experiment(study | {"methods": methods, "seeds": 1}, cache_dir=tmp_path / "jobs")
        return run.times["reused"].all()

    assert [reused(b"old"), reused(b"old"), reused(b"new")] == [False, True, False]


def test_only_folders_in_a_grid_are_found_beside_the_file(study, tmp_path):
    methods = {"CRF": {"grid": {"start_from": [None, "pretrained", "mine"]}}}
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(study | {"methods": methods}))
    grid = read_experiment(tmp_path / "study.yaml")["methods"]["CRF"]["grid"]
    assert grid["start_from"] == [None, "pretrained", str(tmp_path / "mine")]


def test_tables_of_scores_keep_each_value_under_its_own_labels(study):
    methods = {"Z": {"model": Dice, "seed": 900}, "A": {"model": Dice, "seed": 50}}
    run = run_experiment(study | {"methods": methods, "appliances": ["microwave", "fridge"]})
    truth = run.gt_overall
    expected = pd.DataFrame({"Z": (truth - 900.5).abs().mean(), "A": (truth - 50.5).abs().mean()})
    tidy = comparison(run.scores.query("metric == 'mae'"), "appliance", "method")
    for table in run.errors[0], tidy[["Z", "A"]]:
        assert (list(table.index), list(table)) == (["microwave", "fridge"], ["Z", "A"])
        np.testing.assert_allclose(table, expected, atol=0.51)


def test_a_model_whose_code_cannot_be_read_is_never_reused(study, tmp_path, caplog):
    class Local(Dice):
        pass

    for _ in range(2):
        run = run_experiment(study | {"methods": {"L": Local({})}}, cache_dir=tmp_path)
    assert not run.times["reused"].any()
    assert "L will not resume" in caplog.text


def test_a_killed_study_resumes_with_equal_results(study, tmp_path, capsys):
    methods = {"CO": {}, "Fatal": {"model": f"{__name__}.Fatal", "seed": 0}}
    file = tmp_path / "study.yaml"
    file.write_text(yaml.safe_dump(study | {"methods": methods}))
    killed = subprocess.run(
        [sys.executable, nilmtk_mc_cli.__file__, "run", file, "--jobs=1"],
        env=os.environ | {"FATAL_SEED": "1", "TMPDIR": str(tmp_path)},
        capture_output=True,
    )
    assert killed.returncode == -signal.SIGKILL, killed.stderr
    assert nilmtk_mc_cli.main(["run", str(file)]) == 0
    assert "3 of 4 models had been trained" in capsys.readouterr().out
    unbroken = tidy_results(run_experiment(study | {"methods": methods}))
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "study-results/metrics.csv"), unbroken)


def test_the_files_hold_the_tables_and_the_predictions(study, tmp_path):
    name = "a_b & 5% |<i>"
    study |= {"appliances": ["fridge"], "methods": {name: Dice({})}}
    write_results(run := run_experiment(study), tmp_path)
    contents = pd.read_hdf(tmp_path / "predictions.h5", "contents").set_index(["method", "seed"])
    saved = pd.read_hdf(tmp_path / "predictions.h5", contents.loc[(name, 1), "key"])
    pd.testing.assert_frame_equal(saved, run.by_seed[1]["sim", 4].predictions[name])
    markdown, latex = ((tmp_path / f"results.{end}").read_text() for end in ("md", "tex"))
    assert r"| a\_b \& 5% \|\<i\> | " in markdown
    assert r"a\_b \& 5\% \textbar{}\textless{}i\textgreater{} & $" in latex
    for text in markdown, latex:
        assert all(
            word in text for word in ("jackknife", "Always off", "numpy", "scale 1", "fit (s)")
        )


def trained_co():
    model = CO({})
    model.model.append({"appliance_name": "fridge"})
    return model


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"folds": 3}, "'test' may hold only 'metrics'"),
        ({"test": None}, "needs 'test' with its 'datasets', or else 'folds'"),
        ({"folds": "homes", "test": None}, "folds must be 'buildings' or a number"),
        ({"folds": "buildings", "test": None}, "two or more buildings"),
        ({"seeds": 0}, "seeds must be a whole number"),
        ({"seed": 3}, "Did you mean 'seeds'"),
        ({"on_watts": {"ketle": 9}}, "Did you mean 'kettle'"),
        ({"methods": {"CRF": {"grid": {"estimate": "mean"}}}}, "a list of values"),
        ({"methods": {"CRF": {"grid": {"estimate": ["maen"]}}}}, "Did you mean 'mean'"),
        ({"methods": {"CRF": {"save_model_path": "a"}}}, "trains many models"),
        ({"methods": {"CO": trained_co()}}, "trained before"),
    ],
)
def test_mistakes_are_named(study, changes, message):
    with pytest.raises(ValueError, match=message):
        run_experiment(study | {"methods": {"Mean": Mean({})}} | changes)


def test_a_fold_that_would_hold_out_an_appliances_only_plug_is_refused(experiment, street):
    with pytest.raises(ValueError, match="fold 1 holds out all the readings of 'fridge'"):
        run_experiment(folded(experiment, street, "buildings", 1, 2))
