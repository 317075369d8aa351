import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nilmtk_crf import LinearChainCRFDisaggregator
from nilmtk_crf.boosted.examples import gather
from nilmtk_crf.composite import excerpt as module
from nilmtk_crf.composite.excerpt import excerpt
from tests.helpers import recording

ROWS, WEEK = 4000, 100


@pytest.fixture(autouse=True, scope="module")
def small():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "ENOUGH_ROWS", 1000)
        patch.setattr(module, "WEEK", WEEK * 60)
        yield


def test_a_long_home_keeps_evenly_spread_weeks_and_a_short_one_all():
    rows = np.arange(ROWS + 1900)
    house = recording(rows, lengths=[ROWS, 1900], buildings=[0, 1])
    mains, watts = excerpt(house, 20.0 + rows[:, None], [10])
    np.testing.assert_array_equal(mains.mains, rows[(rows // WEEK % 4 == 0) | (rows >= ROWS)])
    np.testing.assert_array_equal(watts[:, 0], 20 + mains.mains)
    assert mains.lengths.tolist() == [WEEK] * 10 + [1900]


@given(st.integers(0, ROWS - 1), st.integers(0, ROWS - 1))
def test_an_appliances_only_run_and_only_reading_are_kept(run, reading):
    watts = np.full((ROWS, 2), [0, np.nan])
    watts[run, 0], watts[reading, 1] = 2000, 0
    mains, kept = excerpt(recording(np.zeros(ROWS)), watts, [10, 10])
    assert kept[:, 0].max() == 2000
    assert np.isfinite(kept[:, 1]).any()
    assert len(mains) <= ROWS / 4 + 2 * WEEK


def test_a_house_made_from_an_excerpt_counts_as_much_as_the_real_one():
    watts = np.resize(np.float32([0] * 90 + [2000] * 10), ROWS)
    real, made = recording(watts + 80), recording(watts[:1000] + 80)
    crf = LinearChainCRFDisaggregator({"n_stages": 1, "synthetic_homes": 0})
    crf.fit_arrays(["heater"], real, watts[:, None])
    houses = [(real, watts), (made, watts[:1000])]
    rows, moves = gather(crf.model_.appliances[0], houses, ROWS, np.random.default_rng(0))
    assert rows.weights.sum() == 2 * ROWS
    assert moves.sum() == pytest.approx(2 * ROWS, abs=5)
