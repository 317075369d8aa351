import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from nilmtk_crf.composite.resolution import resolution, round_readings


def household(seed=0):
    """A wandering base load, and a heater that runs for a fifth of the time."""
    rng = np.random.default_rng(seed)
    return rng.normal(300, 40, 5000) + np.repeat(rng.choice([0, 0, 0, 700, 2000], 250), 20)


@given(st.integers(0, 1000), st.sampled_from([0.1, 0.5, 1, 60]))
def test_a_coarse_meters_step_is_found_though_some_readings_are_bridged(seed, step):
    readings = np.float32(step * (household(seed) // 60))
    readings[1::20] = (readings[::20] + readings[2::20]) / 2
    assert np.isclose(resolution(readings), step)


def test_whole_watts_are_fine_enough():
    assert resolution(household().round()) == resolution(household()) == 0


def test_a_clean_load_or_none_is_no_meters_step():
    assert resolution(np.resize([0.0, 0, 2000], 100)) == resolution(np.zeros(100)) == 0
    assert resolution(np.ones(1)) == 0


def test_rounding_keeps_the_energy_and_leaves_fine_signals_alone():
    exact = np.dstack([household(), household(1)])
    signals = exact.copy()
    round_readings(signals, np.array([[0, 60.0]]), np.random.default_rng(0))
    assert (signals[..., 0] == exact[..., 0]).all()
    assert (signals[..., 1] % 60 == 0).all()
    assert abs((signals - exact)[..., 1].mean()) < 1
