from itertools import product

import lightgbm
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nilmtk_crf import LinearChainCRFDisaggregator as CRF
from nilmtk_crf import rolling
from nilmtk_crf.boosted import pieces, training
from nilmtk_crf.boosted.clustering import find_bounds
from nilmtk_crf.boosted.features import GROUPS, Features
from nilmtk_crf.boosted.forest import Forest
from nilmtk_crf.boosted.sampling import sample_blocks
from nilmtk_crf.boosted.transitions import step_kinds
from nilmtk_crf.composite import strangers
from nilmtk_mc.datasets import simulate_house
from tests.helpers import fitted, frame, home, mains, meters, predict, recording

run_lengths = st.lists(st.integers(1, 40), min_size=1, max_size=4).map(np.array)


@given(lengths=run_lengths, before=st.integers(0, 50), after=st.integers(0, 50))
def test_rolling_kernels_match_slices(lengths, before, after):
    x = np.random.default_rng(before).normal(size=lengths.sum()).astype(np.float32)
    runs = np.split(x, np.cumsum(lengths)[:-1])
    windows = [run[max(t - before, 0) : t + after + 1] for run in runs for t in range(len(run))]
    kernels = {
        rolling.rolling_min: np.min,
        rolling.rolling_max: np.max,
        rolling.rolling_mean: np.mean,
    }
    for kernel, reduce in kernels.items():
        np.testing.assert_allclose(
            kernel(x, lengths, before, after), list(map(reduce, windows)), atol=1e-6
        )
    np.testing.assert_array_equal(rolling.shifted(x, lengths, after), [w[-1] for w in windows])
    np.testing.assert_array_equal(rolling.shifted(x, lengths, -before), [w[0] for w in windows])


def test_a_switch_spread_over_two_samples_is_one_step():
    x, lengths = np.float32([0, 0, 400, 1000, 1000, 300, 0, 0, 900]), np.array([8, 1])
    steps = rolling.settled_steps(x, lengths, 15.0)
    assert steps.tolist() == [0, 0, 1000, 0, 0, 0, -1000, 0, 0]
    size, age, next_size, wait = rolling.nearest_steps(steps, lengths, 30.0, 99)
    assert (size[4], age[4], next_size[4], wait[4]) == (1000, 2, -1000, 2)
    assert (size[8], age[8], next_size[7], wait[7]) == (0, 99, 0, 99)


@given(lengths=run_lengths)
def test_features_of_runs_are_those_of_each_run_alone(lengths):
    def table(part):
        features = Features(part)
        return np.array(
            [*(features.common | features.near(900, 1000)).values(), features.step_kinds]
        )

    whole = recording(np.random.default_rng(0).uniform(0, 3000, (lengths.sum(), 2)), lengths)
    apart = [table(whole.rows(run)) for run in whole.runs()]
    np.testing.assert_array_equal(table(whole), np.concatenate(apart, axis=1))


@pytest.mark.parametrize(
    "objective", [{"objective": "l1"}, {"objective": "multiclass", "num_class": 3}]
)
def test_the_forest_kernel_equals_lightgbm(objective):
    rng = np.random.default_rng(0)
    table = (rng.normal(size=(6, 3000)) * [[1], [10], [0.01], [1e4], [1], [1]]).astype(np.float32)
    table[4] = table[4].round()
    labels = (table[0] * table[1] > 1) + (table[4] > 0) * (table[2] < 0) * 1
    params = training.TREES | objective | {"num_leaves": 16}
    booster = lightgbm.train(params, lightgbm.Dataset(table.T, labels), 15)
    forest = Forest.of(booster, params["num_leaves"])
    table[forest.features[0], np.arange(forest.features.shape[1])] = forest.thresholds[0]
    expected = booster.predict(table.T, raw_score=True).reshape(3000, -1)
    np.testing.assert_allclose(forest.predict(table), expected, atol=1e-5)


def test_the_boosting_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    scores, transitions = rng.normal(size=(4, 3)), rng.normal(size=(2, 3, 3))
    labels, kinds = np.array([0, 2, 2, 1]), np.uint8([0, 1, 0, 1])

    def loss(scores):
        def total(path):
            return scores[range(4), path].sum() + transitions[kinds[1:], path[:-1], path[1:]].sum()

        paths = map(np.array, product(range(3), repeat=4))
        return np.log(sum(np.exp(total(path)) for path in paths)) - total(labels)

    rows = training.Rows(
        np.zeros((1, 4)), np.zeros(4), labels, *np.ones((3, 4)), kinds, np.array([4])
    )
    gradient, _ = training.derivatives(rows, scores, transitions)
    nudges = np.eye(12).reshape(12, 4, 3) * 1e-5
    expected = [(loss(scores + nudge) - loss(scores - nudge)) / 2e-5 for nudge in nudges]
    np.testing.assert_allclose(gradient.ravel(), expected, atol=1e-6)


def test_sampled_blocks_keep_what_matters_and_sums_unbiased():
    importance, rng = np.zeros(20_001), np.random.default_rng(0)
    importance[5000:5100] = 1
    draws = [sample_blocks(importance, 2000, rng) for _ in range(50)]
    assert all(keep[5000:5100].all() for keep, _ in draws)
    assert np.mean([keep.sum() for keep, _ in draws]) == pytest.approx(2000, rel=0.05)
    assert np.mean([weights.sum() for _, weights in draws]) == pytest.approx(20_001, rel=0.05)


def test_states_are_found_above_standby():
    rng = np.random.default_rng(0)
    levels = rng.choice([40, 150, 900, 2200], 5000, p=[0.9, 0.05, 0.03, 0.02])
    labels = np.searchsorted(find_bounds(levels + rng.normal(0, 1, 5000)), [40, 150, 900, 2200])
    assert labels[0] == 0
    assert len(set(labels)) == 4


def test_strangers_keep_a_new_large_load_from_passing_for_the_largest_known(monkeypatch):
    test = home(seed=1).eval("mains = cooler + pump + 80")
    test["mains"] += 3500 * (np.arange(600) % 150 > 110)
    taught = predict(fitted(CRF({}), home(6000)), test)["heater"].mean()
    for constant in ("STRANGERS_A_DAY", "THERMOSTAT_SHARE", "SOLAR_SHARE"):
        monkeypatch.setattr(strangers, constant, 0)
    assert taught < 0.1 * predict(fitted(CRF({}), home(6000)), test)["heater"].mean()


def test_an_appliance_switches_at_steps_of_its_own_size():
    transitions = fitted(CRF({}), home(3000), names=["heater"]).model_.appliances[0].transitions
    flat, small, rise, fall = (
        transitions[step_kinds(np.float32([2000, 2000 + step]), np.array([2]))[1]]
        for step in (0, 120, 2000, -2000)
    )
    assert rise[0, -1] > max(flat[0, -1], small[0, -1], fall[0, -1]) + 0.5
    assert fall[-1, 0] > flat[-1, 0] + 0.5


def test_watts_states_and_probabilities_agree_with_the_truth():
    model, test = fitted(CRF({"states": {"heater": [1000]}}), home(3000)), home(seed=1)
    test.loc[test.index[7:27], "mains"] = np.nan  # too long to bridge
    known = test["mains"].notna()
    assert model.states_["heater"].levels.tolist() == [0, 2000]
    assert (predict(model, test) - test[["cooler", "heater"]])[known].abs().mean().max() < 5
    states = model.predict_states(mains(test))[0]["heater"]
    assert states.tolist() == (test["heater"] > 0).astype(int).where(known, -1).tolist()
    (chances,) = model.predict_proba(mains(test), "heater")
    assert chances[~known].isna().all(axis=None)
    np.testing.assert_allclose(chances[known].sum(axis=1), 1, atol=1e-4)
    assert (chances[known].idxmax(axis=1) == states[known]).all()


def test_given_states_that_never_occur_are_never_predicted():
    model = fitted(CRF({"states": {"heater": [10, 500, 5000], "cooler": []}}))
    assert set(model.predict_states(mains(home(seed=1)))[0]["heater"]) == {0, 2}
    with pytest.raises(ValueError, match="Did you mean 'heater'"):
        fitted(CRF({"states": {"heatre": [10]}}))


def test_the_mean_estimate_keeps_energy_that_the_median_misses():
    def twins(seed):
        """Only one in three of these equal pulses is the appliance's."""
        rng = np.random.default_rng(seed)
        table = home(9000)
        pulses = np.repeat(rng.random(1800) < 0.2, 5) * 1000.0
        return table.assign(mains=pulses, heater=pulses * np.repeat(rng.random(1800) < 1 / 3, 5))

    model, test = fitted(CRF({}), twins(0), names=["heater"]), twins(1)
    assert model.energy(mains(test))["heater"] == pytest.approx(test["heater"].sum() / 6e4, rel=0.3)
    assert predict(model, test)["heater"].sum() / 6e4 < model.energy(mains(test))["heater"]


@pytest.mark.parametrize("rows", [2, 30, 20_000])
def test_mains_that_say_nothing_give_the_commonest_state(rows):
    table = home(rows).assign(mains=3000.0)
    table.loc[table.index[-1], "mains"] += 1
    assert predict(fitted(CRF({}), table), table)["heater"].median() == 0


def test_a_rare_state_does_not_run_away():
    table = simulate_house(20, seed=3).assign(rare=0.0)
    table.loc[table.index[5000:5004], ["rare", "mains"]] += 3000
    model = fitted(CRF({}), table[:10_000], names=["rare"])
    assert predict(model, table[10_000:])["rare"].mean() < 2


def test_pieces_change_nothing(monkeypatch):
    table = simulate_house(12, seed=1)
    model = fitted(CRF({}), table[:5000], names=["fridge", "dish washer"])
    whole = predict(model, table)
    monkeypatch.setattr(pieces, "PIECE_ROWS", 3000)
    assert (predict(model, table) - whole).abs().mean().max() < 0.01


def test_a_second_signal_tells_equal_loads_apart():
    def given_frame(table):
        reactive = frame(table["cooler"] * 5, ("power", "reactive"))
        return [frame(table["cooler"] + table["twin"]).join(reactive)]

    train, test = (home(3000, s).assign(twin=home(3000, s + 7)["cooler"]) for s in (0, 1))
    errors = []
    for extra in ([], ["reactive"]):
        model = CRF({"extra_signals": extra})
        model.partial_fit(given_frame(train), meters(train, names=["cooler"]))
        output = pd.concat(model.disaggregate_chunk(given_frame(test)))
        errors.append((output["cooler"] - test["cooler"]).abs().mean())
    assert errors[1] < errors[0] / 5


def test_each_ablation_changes_the_part_that_it_names():
    def trees(**params):
        return fitted(CRF(params), home(2000), names=["heater"]).model_.appliances[0]

    usual, small = trees(), trees(n_stages=2, n_leaves=4, feature_groups=["step", "ripple"])
    assert small.score_trees.values.shape == (2 * 10 * len(small.states), 4)
    assert {name.split()[0] for name in small.features} == {"step", "ripple"}
    assert {name.split()[0] for name in usual.features} == set(GROUPS)
    np.testing.assert_allclose(trees(transition_weight=2).transitions, 2 * usual.transitions)
    assert not trees(transition_weight=0).transitions.any()
    real_only = [trees(synthetic_homes=0, seed=seed).transitions for seed in (0, 1)]
    np.testing.assert_array_equal(*real_only)
    assert not np.array_equal(usual.transitions, trees(seed=1).transitions)


@pytest.mark.parametrize("group", GROUPS)
def test_any_one_group_of_features_is_enough_to_fit(group):
    model = fitted(CRF({"feature_groups": [group], "n_stages": 2}), names=["heater"])
    assert {name.split()[0] for name in model.model_.appliances[0].features} == {group}
    test = home(seed=1)
    assert (predict(model, test)["heater"] - test["heater"]).abs().mean() <= test["heater"].mean()
