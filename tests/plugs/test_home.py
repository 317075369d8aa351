import numpy as np
import pandas as pd
import pytest

from nilmtk_crf.plugs import home


@pytest.mark.parametrize("period", [6, 30, 60])
def test_steps_are_those_between_rolling_means_across_gaps_and_pieces(period, monkeypatch):
    monkeypatch.setattr(home, "ROWS_AT_ONCE", 37)
    rng, width = np.random.default_rng(period), 60 // period
    slots = np.r_[0, np.cumsum(rng.choice([1, 2, 30], 499, p=[0.9, 0.07, 0.03]))]
    watts = np.where(rng.random(500) < 0.1, np.nan, rng.uniform(0, 3000, 500)).astype(np.float32)
    means = pd.Series(watts, slots).reindex(range(slots[-1] + 1)).rolling(width, 1).mean()

    rows = np.flatnonzero(rng.random(500) < 0.7)
    steps = home.Home(watts, watts[:, None], slots, period).steps_of(watts, rows)
    np.testing.assert_allclose(steps, means.diff(width)[slots[rows]], atol=0.01)
