import numpy as np
import pandas as pd
import pytest

from nilmtk_crf.host.metrics import on_f1
from nilmtk_mc.breakdown.findings import Estimate, Verdict
from nilmtk_mc.breakdown.words import Price


def estimate(chances, watts=2000, standby=3):
    times = pd.date_range("2024-01-01", periods=len(chances), freq="min")
    chances = pd.Series(chances, times)
    return Estimate(standby + watts * (chances > 0.5), standby + watts * chances)


def test_confidence_is_the_f1_of_a_model_whose_probabilities_are_right():
    rng = np.random.default_rng(0)
    chances = rng.beta(0.05, 0.5, 100_000)
    truth = rng.random(len(chances)) < chances
    assert estimate(chances).confidence == pytest.approx(on_f1(truth, chances, 0.5), abs=0.01)


@pytest.mark.parametrize(
    "chances, verdict",
    [
        ([0] * 50 + [0.95] * 3, Verdict.FOUND),
        ([0] * 50 + [0.3] * 30 + [0.95], Verdict.NOT_SURE),
        ([0] * 50 + [0.45] * 30, Verdict.NOT_FOUND),
    ],
)
def test_one_clear_minute_among_doubts_is_not_enough(chances, verdict):
    assert estimate(chances).verdict(0.5) == verdict


def test_a_short_pause_is_within_a_run_and_a_flicker_is_none():
    chances = np.zeros(300)
    chances[10:30] = chances[34:50] = chances[100] = chances[200:230] = 1
    runs = estimate(chances, 600, 0).runs(60)
    assert list(runs["start"].dt.strftime("%H:%M")) == ["00:10", "03:20"]
    assert list(runs["end"].dt.strftime("%H:%M")) == ["00:50", "03:50"]
    assert list(runs["kWh"]) == pytest.approx([0.36, 0.3])


@pytest.mark.parametrize(
    "text, cost", [("0.28", "2.80"), ("$.28", "$2.80"), ("0,28 €", "2.80€"), ("28p", "£2.80")]
)
def test_a_price_keeps_its_currency(text, cost):
    assert Price.parse(text).of(10) == cost


@pytest.mark.parametrize("text", ["", "-1", "nan", "1e3", "zsh.28", "0.2 or 0.3"])
def test_other_text_is_no_price(text):
    with pytest.raises(ValueError, match="--price"):
        Price.parse(text)
