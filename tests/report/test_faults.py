import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nilmtk_crf.host.detection import mae_false_alarms, mae_missed
from nilmtk_mc.report.faults import FaultFinder

DAY = pd.date_range("2024-03-31", periods=1000, freq="min", tz="Europe/London")


def running(*runs):
    watts = pd.Series(0.0, DAY)
    for first, last, level in runs:
        watts.iloc[first:last] = level
    return watts


def test_planted_faults_are_ranked_and_blamed():
    truth = pd.DataFrame(
        {
            "dish washer": running((100, 160, 1000), (900, 950, np.nan)),
            "washing machine": running((500, 530, 1800)),
            "kettle": running((700, 701, 1200)),  # under its threshold
            "fridge": running((0, 500, 90)),
        }
    )
    mains = truth.sum(axis=1) + 150
    alarms = [(500, 530, 2000), (534, 544, 2000), (700, 701, 600), (900, 950, 3000)]
    predicted = running((100, 130, 1000), *alarms)
    misses, false = FaultFinder(mains, truth, 60).find("dish washer", predicted, 5)

    (miss,) = misses.worst
    assert miss == ((DAY[130], DAY[160]), pytest.approx(0.5), 1000, 0, [("fridge", 1, 90)], 150)
    assert misses.suspects == [("fridge", 1, 500 / 950)]
    assert [fault.span for fault in false.worst] == [(DAY[500], DAY[544]), (DAY[700], DAY[701])]
    assert [fault.company for fault in false.worst] == [
        [("washing machine", 0.75, 1800)],
        [("kettle", 1, 1200)],
    ]
    assert false.suspects[0] == ("washing machine", pytest.approx(60 / 80.6), 30 / 950)


def test_a_fault_ends_at_a_gap_and_follows_the_given_threshold():
    truth = running((0, 100, 30)).drop(DAY[40:50]).to_frame("lamp")
    off = 0 * truth["lamp"]
    misses, false = FaultFinder(off, truth, 60).find("lamp", off, 1)
    assert (misses.n_runs, false.n_runs) == (2, 0)
    assert [fault.span for fault in misses.worst] == [(DAY[50], DAY[100])]
    assert not FaultFinder(off, truth, 60, {"lamp": 31}).find("lamp", off, 1)[0].n_runs


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 1000))
def test_faults_add_up_to_the_parts_of_mae(seed):
    levels = np.random.default_rng(seed).choice([0.0, 9, 10, 800], (2, 50)).repeat(20, axis=1)
    truth, predicted = (pd.Series(own, DAY, name="lamp") for own in levels)
    found = FaultFinder(truth, truth.to_frame(), 60).find("lamp", predicted, len(DAY))
    for faults, metric in zip(found, [mae_missed, mae_false_alarms], strict=True):
        kwh = [fault.kwh for fault in faults.worst]
        assert kwh == sorted(kwh, reverse=True)
        expected = metric(truth, predicted, 10) * len(DAY) / 60_000
        assert [faults.kwh, sum(kwh)] == pytest.approx([expected, expected])
