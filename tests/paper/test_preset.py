from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import ThreadpoolController, threadpool_limits

from experiments.crf_paper.plain_crfsuite import PlainCRFsuite
from experiments.tasks import mains_frames, read_tasks, training_frames
from nilmtk_crf import LinearChainCRFDisaggregator
from nilmtk_crf.host.metrics import right_states
from nilmtk_crf.paper import chain, likelihood
from nilmtk_crf.support.blas import one_blas_thread

STATES = {"fridge": [50], "heater": [50, 1500]}
NAMES = list(STATES)


def house(rows, seed=0, period=60):
    rng = np.random.default_rng(seed)
    fridge = np.repeat(rng.choice([0, 120], rows), 7)[:rows]
    heater = np.repeat(rng.choice([0, 1000, 2000], rows), 11)[:rows]
    mains = fridge + heater + rng.choice([60, 61, 180], rows, p=[0.45, 0.45, 0.1])
    index = pd.date_range("2024-01-01", periods=rows, freq=f"{period}s", tz="UTC")
    return pd.DataFrame({"mains": mains, "fridge": fridge, "heater": heater}, index, dtype=float)


def fitted(table, names=NAMES, **params):
    crf = LinearChainCRFDisaggregator({"preset": "paper"} | params)
    crf.partial_fit(*training_frames(table, names))
    return crf


def predicted(crf, table):
    return crf.disaggregate_chunk(mains_frames(table))[0]


@pytest.mark.parametrize("trainer", ["lbfgs", "iis", "crfsuite"])
def test_each_trainer_learns_a_simple_house(trainer):
    test = house(500, seed=1)
    crf = fitted(house(1500), trainer=trainer, max_iterations=40)
    assert crf.MODEL_NAME == "CRF (paper)"
    assert (predicted(crf, test) == test[NAMES]).mean().min() > 0.93


def test_it_is_the_model_that_crfsuite_builds_from_strings():
    train, test = house(1800, period=3).iloc[np.r_[:333, 640:1800]], house(600, 1, 3)
    plain = PlainCRFsuite(STATES, max_iterations=1000)
    plain.fit(train)
    crf = fitted(train, states=STATES, max_iterations=1000, tolerance=1e-9)
    assert crf.model_.chains[0].weights.size == plain.n_weights
    assert crf.model_.objectives[-1] == pytest.approx(plain.objective, rel=1e-4)
    np.testing.assert_array_equal(predicted(crf, test), plain.predict(test))


@pytest.mark.parametrize(
    ("period", "signals", "length", "n_templates"),
    [(3, [], 20, 9), (60, [], 10, 3), (60, ["current"], 10, 6)],
)
def test_defaults_are_the_papers_for_its_data_sets(period, signals, length, n_templates):
    table = house(100, period=period).assign(**{"mains current": 1.0})
    crf = fitted(table, extra_signals=signals).model_.chains[0]
    assert (crf.sequence_length, len(crf.vocabulary.templates)) == (length, n_templates)


def test_current_is_read_to_a_tenth_of_an_amp():
    table = house(600).assign(mains=200)
    table["mains current"] = 1 + table["fridge"] / 1200
    crf = fitted(table, ["fridge"], extra_signals=["current"])
    np.testing.assert_array_equal(predicted(crf, table)["fridge"], table["fridge"])


def test_an_own_template_can_look_ahead():
    table = house(2000)
    table["mains"] = np.random.default_rng(0).choice([200, 201], len(table))
    table["fridge"] = 120 * (table["mains"].shift(-1) == 201)
    crf = fitted(table, ["fridge"], templates=[[1]], sequence_length=10**30)
    np.testing.assert_array_equal(predicted(crf, table)["fridge"][:-1], table["fridge"][:-1])


def test_states_by_quantiser_by_meter_and_by_hand():
    table = house(500).assign(lamp=40, oven=0)
    rules = {"fridge": "makonin", "heater": "HPE", "lamp": [5]}
    states = fitted(table, [*rules, "oven"], states=rules).states_
    assert [own.bounds.tolist() for own in states.values()] == [[0], [500, 2000], [5], []]
    assert fitted(table, states="makonin").states_["heater"].bounds.tolist() == [0, 1000]


def test_appliances_share_a_chain_only_where_they_were_metered_together(tmp_path):
    table, names = house(3000).assign(lamp=0.0), ["fridge", "heater", "lamp"]
    table.loc[table.index[::20], "fridge"] = np.nan
    assert fitted(table, names).model_.groups == [[0, 1, 2]]
    table.loc[table.index[:1500], ["fridge", "lamp"]] = np.nan
    table.loc[table.index[1500:], "heater"] = np.nan
    crf, test = fitted(table, names, save_model_path=tmp_path), house(500, seed=1)
    assert crf.model_.groups == [[0, 2], [1]]
    assert (predicted(crf, test)[NAMES] == test[NAMES]).mean().min() > 0.9
    assert crf.predict_proba(mains_frames(test), "heater")[0].shape == (500, 3)
    crf.load_model(tmp_path)
    assert crf.predict_states(mains_frames(test))[0].max().tolist() == [1, 2, 0]


def test_states_probabilities_and_energy_agree():
    crf, test = fitted(house(3000)), house(3000, seed=1)
    mains = mains_frames(test)
    shares = crf.predict_proba(mains, "heater")[0]
    np.testing.assert_allclose(shares.sum(axis=1), 1, atol=1e-5)
    np.testing.assert_array_equal(shares.idxmax(axis=1), crf.predict_states(mains)[0]["heater"])
    np.testing.assert_allclose(crf.energy(mains), test[NAMES].sum() / 60_000, rtol=0.03)


def test_nothing_reaches_across_a_gap():
    crf, test = fitted(house(1500)), house(100, seed=1)
    before, after = test.iloc[:33], test.iloc[50:]
    crf.params["estimate"] = "mean"
    apart = pd.concat([predicted(crf, before), predicted(crf, after)])
    np.testing.assert_allclose(predicted(crf, pd.concat([before, after])), apart, rtol=1e-4)


@pytest.mark.parametrize("trainer", ["lbfgs", "iis", "crfsuite"])
@pytest.mark.parametrize("params", [{}, {"min_count": 99}, {"sequence_length": 1, "min_count": 99}])
@pytest.mark.parametrize("names", [NAMES, ["idle"]])
def test_one_label_or_no_feature_still_trains(trainer, params, names):
    table = house(30).assign(idle=0)
    crf = fitted(table, names, trainer=trainer, max_iterations=5, **params)
    assert np.isfinite(crf.model_.chains[0].weights).all()
    assert np.isfinite(predicted(crf, table.assign(mains=-1e30))).all(axis=None)


def test_a_loaded_model_predicts_the_same(tmp_path):
    crf = fitted(house(500), templates=[[0], [-2, 1]], states={"heater": "HPE"}, estimate="mean")
    crf.save_model(tmp_path)
    loaded = LinearChainCRFDisaggregator({"pretrained_model_path": tmp_path})
    test = house(200, seed=1)
    pd.testing.assert_frame_equal(predicted(loaded, test), predicted(crf, test))


@pytest.mark.parametrize(
    "params",
    [
        {"templates": 4},
        {"templates": True},
        {"templates": []},
        {"templates": [0, -1]},
        {"templates": [[0.5]]},
        {"templates": [[-1000]]},
        {"templates": [[0, -1], [-1, 0]]},
        {"states": "HPE"},
        {"states": {"fridge": "XYZ"}},
        {"states": {"fridge": [50, 10]}},
        {"C": 0},
        {"trainer": "sgd"},
    ],
)
def test_bad_parameters_are_refused_at_construction(params):
    with pytest.raises(ValueError, match=next(iter(params))):
        LinearChainCRFDisaggregator({"preset": "paper"} | params)


def test_paper_parameters_need_the_paper_preset():
    with pytest.raises(ValueError, match="'preset': 'paper'"):
        LinearChainCRFDisaggregator({"templates": 2})


def test_a_networks_window_does_not_send_users_to_the_paper_preset():
    from_nilmbench = {"sequence_length": 99, "n_epochs": 10, "batch_size": 128}
    with pytest.raises(ValueError, match="supports_training_overrides=False") as error:
        LinearChainCRFDisaggregator(from_nilmbench)
    assert "paper" not in str(error.value)


def blas_threads():
    return {blas["num_threads"] for blas in ThreadpoolController().select(user_api="blas").info()}


def test_the_lattice_runs_on_one_blas_thread(monkeypatch):
    seen, forward_backward = set(), chain.forward_backward

    def spy(*arguments):
        seen.update(blas_threads())
        return forward_backward(*arguments)

    monkeypatch.setattr(chain, "forward_backward", spy)
    monkeypatch.setattr(likelihood, "forward_backward", spy)
    with threadpool_limits(2, "blas"):
        predicted(fitted(house(100), max_iterations=1, estimate="mean"), house(10))
        assert (seen, blas_threads()) == ({1}, {2})


def test_fits_that_overlap_in_two_threads_put_the_blas_threads_back():
    first, second = one_blas_thread(), one_blas_thread()
    with ThreadPoolExecutor(1) as thread:  # it ends, so that no thread is left in control
        before = thread.submit(threadpool_limits, 2, "blas").result()
    with before, ThreadPoolExecutor(1) as thread:
        thread.submit(first.__enter__).result()
        with second:
            thread.submit(first.__exit__, None, None, None).result()
            assert blas_threads() == {1}
        assert blas_threads() == {2}


@pytest.fixture
def no_training(monkeypatch):
    monkeypatch.setattr(chain.lbfgs, "train", lambda *_: pytest.fail("training began"))


def switched_loads(n_appliances, rows):
    index = pd.date_range("2024-01-01", periods=rows, freq="3s", tz="UTC")
    on = np.random.default_rng(0).random((rows, n_appliances)) < 0.5
    table = pd.DataFrame(on * (100.0 + 37 * np.arange(n_appliances)), index)
    return table.assign(mains=table.sum(axis=1)), list(range(n_appliances))


def test_twenty_appliances_are_refused_before_training(no_training):
    table, names = switched_loads(20, 5000)
    count = len(table[names].drop_duplicates())
    with pytest.raises(ValueError, match=f"20 appliances occur in {count:,} .* default preset"):
        fitted(table, names)


def test_too_many_weights_are_refused_before_training(no_training):
    with pytest.raises(ValueError, match=r"256 joint labels make [\d,]+ weights.*'min_count'"):
        fitted(*switched_loads(8, 40_000), min_count=1)


def test_accuracy_on_an_excerpt_of_redd_house_2(data_folder):
    (task,) = read_tasks(data_folder / "tasks.toml", ["redd2"])
    test = task.table("test")
    crf = fitted(task.table("train"), task.appliances)
    watts, states = predicted(crf, test), task.scoring_states()
    right = [right_states(test[name], watts[name], states) for name in task.appliances]
    assert 100 * np.mean(right) > 96.68 - 0.5
