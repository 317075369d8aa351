"""The default CRF in simulated homes that are not clean."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from experiments import awkward
from nilmtk_crf import LinearChainCRFDisaggregator as CRF
from nilmtk_crf import rolling
from nilmtk_crf.boosted import training
from nilmtk_crf.boosted.features import CONTEXT, Features, feature_names
from nilmtk_crf.boosted.params import BoostedParams
from nilmtk_crf.boosted.plan import plan_for
from nilmtk_crf.states import States
from nilmtk_crf.totals import within_mains
from nilmtk_mc.datasets import simulate_house
from tests.helpers import fitted, home, predict, recording

NAMES = ["kettle", "dish washer"]


@pytest.fixture(scope="module")
def taught():
    table = simulate_house(16, seed=2)
    return fitted(CRF({}), table[: 12 * 1440], names=NAMES), table[12 * 1440 :]


@pytest.mark.parametrize("alteration", ["2 kW", "dish washer", "kettle", "solar"])
def test_a_new_cycling_load_or_solar_is_not_taken_for_an_appliance(taught, alteration):
    model, test = taught
    (alter,) = (f for n, f in awkward.alterations_in_test(test[NAMES]).items() if alteration in n)
    errors = (predict(model, alter(test, np.random.default_rng(0))) - test[NAMES]).abs().mean()
    assert (errors < 0.75 * test[NAMES].mean()).all()


def test_a_cycling_load_is_picked_out_under_others_and_between_samples():
    cycles = np.tile(np.r_[np.zeros(39), 500, np.full(19, 2000), 1500], 10)
    kettle = np.where(np.isin(np.arange(600), [225, 226]), 3000, 0)
    features = Features(recording(100 + cycles + kettle))
    np.testing.assert_allclose(features.common["cycling watts"][:540], cycles[:540])
    np.testing.assert_allclose(features.common["cycling removed level"][:540], kettle[:540])


@given(seed=st.integers(0, 99), far=st.integers(1, 30))
def test_repeats_match_a_count_by_hand(seed, far):
    steps = np.random.default_rng(seed).choice(np.float32([0, 200, 1000, -1000, 1020, 1500]), 40)
    expected = [
        sum(abs(other - size) < 50 for other in run[max(t - far, 0) : t + far + 1])
        * (abs(size) > 300)
        for run in (steps[:25], steps[25:])
        for t, size in enumerate(run)
    ]
    assert rolling.repeats(steps, np.array([25, 15]), 300.0, far).tolist() == expected


def test_each_home_keeps_its_own_standby_and_size():
    def with_machine(rows, seed, standby, size):
        table = home(rows, seed)
        machine = np.where(table["heater"] > 0, size, standby)
        return table.assign(mains=table["mains"] - table["heater"] + machine, heater=machine)

    machines = (1, 2000), (50, 1200)
    homes = with_machine(6000, 0, *machines[0]), with_machine(1000, 1, *machines[1])
    model = fitted(CRF({}), *homes, names=["heater"])
    assert model.states_["heater"].levels.tolist() == [1, 1200, 2000]
    for standby, size in machines:
        test = with_machine(600, 2, standby, size)
        watts, on = predict(model, test)["heater"], test["heater"] == size
        assert watts[on].median() == pytest.approx(size, rel=0.02)
        assert watts[~on].median() == 1


def test_short_runs_get_a_softer_chain_and_long_recordings_more_trees():
    def stiffness(run):
        watts = np.tile(np.r_[np.zeros(50), np.full(run, 900)], 9)
        return training.stiffness(States.measure(watts, [10]), watts)

    assert stiffness(1) < stiffness(4) < stiffness(30) == 3.5
    week, year, decade = (plan_for(days * 1440, 60, BoostedParams()) for days in (7, 365, 3650))
    assert week.stages < year.stages and week.stage_rows < year.stage_rows
    assert year == decade


@pytest.mark.parametrize("period", [60, 900, 3600])
def test_no_feature_reaches_past_the_context(period):
    reach = CONTEXT // period
    watts = np.random.default_rng(0).uniform(0, 3000, 4 * reach + 200)
    middle, changed = len(watts) // 2, watts.copy()
    changed[: middle - reach - 2] = changed[middle + reach + 3 :] = 0
    rows = [
        pd.DataFrame(features.common | features.near(900, 1000))[feature_names(1, period)]
        for features in (Features(recording(w, period=period)) for w in (watts, changed))
    ]
    np.testing.assert_allclose(rows[0].iloc[middle], rows[1].iloc[middle], rtol=1e-4)


@given(seed=st.integers(0, 99))
def test_appliances_add_up_to_no_more_than_mains(seed):
    rng = np.random.default_rng(seed)
    power, watts = rng.uniform(0, 3000, 50), rng.uniform(0, 1000, (50, 3)).astype(np.float32)
    power[7] = -80  # a glitch is no generation
    capped, room = within_mains(watts, recording(power)), np.maximum(power, 0)
    np.testing.assert_allclose(capped.sum(axis=1), np.minimum(watts.sum(axis=1), room), rtol=1e-5)
    assert (capped[watts.sum(axis=1) < power] == watts[watts.sum(axis=1) < power]).all()


def test_net_mains_is_no_limit_and_its_residual_stays_negative():
    net = recording(np.r_[np.full(30, -900), np.full(2000, 100)])
    watts = np.full((len(net), 1), 500, np.float32)
    assert within_mains(watts, net)[[0, 100, -1], 0].tolist() == [500, 500, 100]
    assert net.without([watts[:, 0]]).mains[[0, 100, -1]].tolist() == [-1400, -400, 0]


def test_the_benchmarks_table_keeps_each_figure_under_its_task():
    errors = {("z", awkward.AS_RECORDED): 1, ("z", "solar"): 2, ("z", "dropouts"): 4}
    errors |= {("a", alteration): 10 * error for (_, alteration), error in errors.items()}
    rows = [
        {"task": task, "alteration": alteration, "appliance": "x", "MAE": error, "always off": 9}
        for (task, alteration), error in errors.items()
    ]
    table = awkward.summary(pd.DataFrame(rows))
    assert {key: table.loc[key[::-1]] for key in errors} == errors
    assert table["multiple"].tolist() == pytest.approx([1, 2, 4])
