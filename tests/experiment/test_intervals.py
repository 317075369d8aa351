import numpy as np
import pandas as pd
import pytest
from scipy import stats

from nilmtk_crf.host import metrics
from nilmtk_mc.experiment import scores
from nilmtk_mc.experiment.intervals import ALL, intervals_of
from nilmtk_mc.experiment.tables import Cell, cell

MAE = {"mae": lambda truth, predicted: np.abs(truth.to_numpy() - predicted.to_numpy()).mean()}
TRIALS = 200  # each appliance is a trial of its own


def building(truth, **predictions):
    """From arrays of (rows, appliances), with a row every six hours."""
    index = pd.date_range("2024-01-01", periods=len(truth), freq="6h", tz="UTC")
    frames = {method: pd.DataFrame(watts, index) for method, watts in predictions.items()}
    return scores.Tested(pd.DataFrame(truth, index), frames, None, None, None)


def homes_with_errors(**errors):
    """One seed, and a home for each of a method's errors."""
    truth, homes = np.full((4, 1), 100.0), pd.DataFrame(errors)
    tested = [
        building(truth, **{m: truth + e for m, e in row.items()}) for _, row in homes.iterrows()
    ]
    return {0: {("sim", number): one for number, one in enumerate(tested)}}


def coverage(table, truth):
    trials = table[(table["appliance"] != ALL) & (table["method"] == "A")]
    assert len(trials) == TRIALS
    return ((trials["low"] <= truth) & (truth <= trials["high"])).mean()


def test_over_buildings_they_are_scipys_t_intervals():
    a, b = np.array([10, 31, 22, 47]), np.array([12, 34, 23, 50])
    found = intervals_of(homes_with_errors(A=a, B=b), MAE)
    alone, paired = stats.ttest_1samp(a, 0), stats.ttest_rel(a, b)
    for table, test in (found.means, alone), (found.differences, paired):
        assert tuple(table.loc[0, ["low", "high"]]) == pytest.approx(test.confidence_interval())
    # The two intervals overlap, and only the pairing shows that A is better.
    assert list(found.means["best"][:3]) == [True, False, False]
    assert list(found.differences["wins"][:3]) == [True, True, True]
    assert "4 test buildings" in found.statement


def test_a_better_mean_alone_is_not_a_win():
    assert (
        not intervals_of(homes_with_errors(A=[10, 20, 30], B=[9, 25, 31]), MAE).means["best"].any()
    )
    worse_than_off = intervals_of(homes_with_errors(A=[200, 201, 202]), MAE).means
    assert set(worse_than_off.query("best")["method"]) == {"Always off"}


def test_two_windows_of_one_home_are_one_unit():
    twice = intervals_of(homes_with_errors(A=[1, 1, 5, 5, 6, 6]), MAE, list("aabbcc"))
    once = intervals_of(homes_with_errors(A=[1, 5, 6]), MAE)
    pd.testing.assert_frame_equal(twice.means, once.means)


def test_a_building_without_the_plug_is_no_unit_of_its_score():
    by_seed = homes_with_errors(A=[10, 31, 22, 47])
    by_seed[0]["sim", 9] = building(np.ones((4, 2)), A=np.ones((4, 2)))
    by_seed[0]["sim", 9].truth.pop(0)
    found = intervals_of(by_seed, MAE).means.query("method == 'A'").set_index("appliance")
    assert found.loc[0, "high"] == pytest.approx(
        stats.ttest_1samp([10, 31, 22, 47], 0).confidence_interval().high
    )
    assert np.isnan(found.loc[1, "high"])


def test_one_day_has_no_interval():
    found = intervals_of(homes_with_errors(A=[5]), MAE)
    assert found.means["low"].isna().all()
    assert not found.means["best"].any()
    assert "no intervals" in found.statement


@pytest.mark.parametrize("seed_spread", [0.5, 4])
def test_four_buildings_and_three_seeds_cover_the_truth(seed_spread):
    rng = np.random.default_rng(0)
    homes = rng.gamma(9, 4, (4, TRIALS))  # skewed, with a mean of 36 W
    zeros = np.zeros((1, TRIALS))

    def errors(mean):
        own = mean + rng.normal(0, 1, (4, TRIALS)) + rng.normal(0, seed_spread, (3, 1, TRIALS))
        return homes + own + rng.normal(0, 0.5, own.shape)

    a, b = errors(20), errors(22)
    by_seed = {
        seed: {
            ("sim", n): building(zeros, A=zeros + a[seed, n], B=zeros + b[seed, n])
            for n in range(4)
        }
        for seed in range(3)
    }
    found = intervals_of(by_seed, MAE)
    assert 0.91 <= coverage(found.means, 56) <= 0.985
    assert 0.91 <= coverage(found.differences.query("other == 'B'"), -2) <= 0.985


def test_blocks_of_days_cover_the_true_f1_where_errors_last_for_days():
    rng = np.random.default_rng(0)
    is_on = rng.random((240, TRIALS)) < 0.3
    blind = np.repeat(rng.random((40, TRIALS)) < 0.3, 6, axis=0)  # for 36 hours at a time
    seems_on = np.where(is_on, ~blind, rng.random(is_on.shape) < 0.1)
    by_seed = {0: {("sim", 1): building(100.0 * is_on, A=100.0 * seems_on)}}
    found = intervals_of(by_seed, {"f1": lambda truth, watts: metrics.on_f1(truth, watts, 50)})
    true_f1 = 2 * 0.3 * 0.7 / (0.3 + 0.3 * 0.7 + 0.7 * 0.1)
    assert 0.91 <= coverage(found.means, true_f1) <= 0.985
    assert "10 blocks of whole days" in found.statement


def test_digits_follow_the_interval():
    assert cell(86.8412, 80.123, 93.5) == Cell("86.8", "[80.1, 93.5]")
    assert cell(2.0412, 1.7123, 2.37) == Cell("2.04", "[1.71, 2.37]")
    assert cell(1234.5, 1000, 1469) == Cell("1234", "[1000, 1469]")
    assert cell(26.39) == Cell("26.4")
    assert cell(0, 0, 0) == Cell("0", "[0, 0]")
    assert cell(np.nan) == Cell("-")
