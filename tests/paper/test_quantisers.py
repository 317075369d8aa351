import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nilmtk_crf.paper.labels import JointLabels
from nilmtk_crf.paper.quantisers import makonin_bounds, peak_bounds
from nilmtk_crf.states import are_bounds


def mixture(*modes, spread=0.02):
    """Readings around each (watts, count)."""
    rng = np.random.default_rng(0)
    parts = [rng.normal(watts, spread * watts, count) for watts, count in modes]
    return np.concatenate(parts).astype(np.float32)


def states_of(levels, bounds):
    return np.searchsorted(bounds, levels).tolist()


def test_each_clear_peak_is_a_state_and_standby_peaks_are_one():
    watts = mixture((0, 5000), (3, 3000), (7, 2000), (120, 800), (750, 300))
    assert states_of([0, 3, 7, 120, 750], peak_bounds(watts)) == [0, 0, 0, 1, 2]


def test_a_high_state_too_rare_for_epsilon_is_kept_and_a_low_one_is_not():
    watts = mixture((1, 200_000), (40, 10), (2000, 10))
    assert states_of([1, 2000], peak_bounds(watts)) == [0, 1]


def test_low_states_are_merged_before_high_ones_but_never_with_off():
    levels = [0, 20, 45, 90, 1200, 3000]
    watts = mixture(*zip(levels, [9000, 3000, 2000, 100, 100, 100], strict=True))
    assert states_of(levels, peak_bounds(watts)) == [0, 1, 1, 1, 2, 3]


def test_a_continuously_variable_load_is_on_or_off():
    dimmer = np.exp(np.random.default_rng(0).uniform(np.log(30), np.log(3000), 300))
    watts = np.concatenate([np.zeros(5000), dimmer])
    assert states_of([0, 31, 300, 2900], peak_bounds(watts)) == [0, 1, 1, 1]


@pytest.mark.parametrize("watts", [0, 4, 150])
def test_a_constant_load_has_one_state(watts):
    assert peak_bounds(np.full(100, watts, np.float32)) == []


def test_makonin_keeps_the_three_likeliest_peaks_however_low():
    counts = {0: 9000, 2: 500, 3: 100, 6: 400, 9: 300, 800: 200, 2000: 100}
    watts = np.repeat(list(counts), list(counts.values())).astype(np.float32)
    assert makonin_bounds(watts) == [0, 3, 6]


@pytest.mark.parametrize("quantiser", [peak_bounds, makonin_bounds])
@given(st.lists(st.floats(0, 3000, width=32) | st.floats(0, 2.0**100, width=32), min_size=1))
def test_any_readings_give_at_most_four_states(quantiser, watts):
    bounds = quantiser(np.array(watts, np.float32))
    assert are_bounds(bounds)
    assert len(bounds) < 4


@given(st.integers(0, 10**6), st.integers(1, 70))
def test_joint_labels_are_the_combinations_seen(seed, n_appliances):
    states = np.random.default_rng(seed).integers(0, 3, (40, n_appliances))
    names = list(range(n_appliances))
    joint, labels = JointLabels.learn(100.0 * states, names, dict.fromkeys(names, (50, 150)))
    np.testing.assert_array_equal(joint.table, np.unique(states, axis=0))
    np.testing.assert_array_equal(joint.watts()[labels], 100 * states)
