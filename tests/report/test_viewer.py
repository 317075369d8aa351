import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nilmtk_crf.support.durations import in_hours
from nilmtk_mc.report.packing import pack
from nilmtk_mc.report.viewer import Panel, Span, View, views_data
from tests.report.pages import bins, watts


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 1000),
    n_rows=st.integers(1, 2000),
    period=st.sampled_from([1, 7, 60, 900]),
    room=st.sampled_from([1, 400, 2000, 10**6]),
    least=st.sampled_from([0, -4000]),
    most=st.sampled_from([0, 3, 3000, 15000]),
)
def test_each_bin_keeps_its_extremes(seed, n_rows, period, room, least, most):
    rng = np.random.default_rng(seed)
    seconds = period * np.r_[0, rng.choice([1, 5, 5000], n_rows - 1, p=[0.9, 0.09, 0.01]).cumsum()]
    values = np.where(rng.random(n_rows) < 0.3, np.nan, rng.uniform(least, most, n_rows))
    packed = pack(seconds, period, [values], np.arange(n_rows) % 300 < 20, room)

    starts, ends = bins(packed.edges)
    places = starts.searchsorted(seconds, "right") - 1
    assert (seconds + period <= ends[places]).all()
    assert (starts[1:] >= ends[:-1]).all()
    extremes = pd.Series(values).groupby(places).agg(["min", "max"]).T
    np.testing.assert_allclose(watts(packed.traces[0]), extremes, rtol=0.025, atol=1)
    assert packed.n_bytes() <= max(room, 400)
    assert len(starts) == n_rows or room < 10**6


def test_zero_is_exact_and_infinity_is_no_reading():
    values = np.array([0, np.inf, -900, 2000, np.nan])
    packed = pack(np.arange(5), 1, [values, values * np.nan], np.zeros(5, bool), 1000)
    expected = [0, np.nan, -900, 2000, np.nan]
    np.testing.assert_allclose(watts(packed.traces[0])[1], expected, rtol=0.02)
    assert np.isnan(watts(packed.traces[1])).all()


def noise(n_rows, start="2024-01-01", zone="UTC"):
    index = pd.date_range(start, periods=n_rows, freq="min", tz=zone)
    mains = pd.Series(np.random.default_rng(0).uniform(0, 3000, n_rows), index)
    return View(index, 60, {"mains": mains}, [("all", [Panel("Mains", "mains")])])


def test_views_share_the_room_and_keep_detail_where_links_lead():
    large = noise(100_000)
    span = Span(*large.index[[70_000, 70_010]])
    views = views_data([large._replace(focus=[span]), noise(1000), large], 40_000)
    assert 20_000 < len(json.dumps(views)) < 41_000
    assert views[1]["detail"] == "Every sample is here."
    assert "1 min where a link leads" in views[0]["detail"]
    starts, _ = bins(views[0]["edges"])
    assert set(range(69_970, 70_040)) < set(starts // 60)


@pytest.mark.parametrize(
    ("zone", "change", "before", "after"),
    [
        ("Europe/London", "2024-10-27 01:00Z", 3600, 0),
        ("Australia/Lord_Howe", "2024-10-05 15:30Z", 37800, 39600),
    ],
)
def test_the_homes_clock_travels_with_the_view(zone, change, before, after):
    (view,) = views_data([noise(45_000, "2024-10-01 00:07", zone)], 10**5)
    (since, first), second = view["offsets"]
    assert since <= view["start"] == pd.Timestamp("2024-10-01 00:07", tz=zone).timestamp()
    assert (first, second) == (before, [pd.Timestamp(change).timestamp(), after])


def test_durations_take_a_fitting_unit():
    texts = [in_hours(seconds) for seconds in (6, 90, 6000, 12600, 20 * 86400)]
    assert texts == ["6 s", "1.5 min", "1.7 h", "3.5 h", "20 days"]
