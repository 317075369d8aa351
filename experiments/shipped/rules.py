"""Fitting what `breakdown` may say to held-out scores, and checking it on homes left out of that.

The scores have a row for each trial, as `Trial.scores` gives it.
"""

import numpy as np
import pandas as pd

from experiments.shipped.trials import AS_RECORDED, SOLAR
from nilmtk_mc.shipped.card import Rules

CONFIDENCES = np.arange(50, 96, 5) / 100
MADE_UP_COST = 2  # of giving a useless figure, where holding back a useful one costs 1
COVERAGE = 0.9  # aimed at, so that 8 in 10 hold although the homes are few
ENOUGH_HOMES = 8  # for an appliance's range to rest on its own errors alone
LEAST_KWH = 0.01  # keeps a ratio finite


def fit_rules(scores: pd.DataFrame) -> Rules:
    unlit = scores[scores["case"] != SOLAR]
    least = float(min(CONFIDENCES, key=lambda own: round(_cost(unlit, own), 9)))
    shown = scores[is_shown(scores, least)]
    recorded, sunny = (shown[shown["case"] == case] for case in (AS_RECORDED, SOLAR))

    def factors(some: pd.DataFrame) -> dict[str, float]:
        return {name: _factor(some, name) for name in sorted({*scores["appliance"]}) if len(some)}

    by_days = {days: factors(own) for days, own in recorded.groupby("days")}
    return Rules(least_confidence=least, factors=by_days, solar_factors=factors(sunny))


def judged(scores: pd.DataFrame) -> pd.DataFrame:
    """The scores with "shown" and "in range", each by rules fitted without that row's home."""
    parts = []
    for home, own in scores.groupby("home", sort=False):
        rules = fit_rules(scores[scores["home"] != home])
        solar = own["case"] == SOLAR
        factors = list(map(rules.factor, own["appliance"], own["days"], solar, strict=True))
        shown = is_shown(own, rules.least_confidence)
        parts.append(own.assign(**{"shown": shown, "in range": shown & (_ratio(own) <= factors)}))
    return pd.concat(parts)


def is_shown(scores: pd.DataFrame, least_confidence: float) -> pd.Series:
    return scores["ran"] & (scores["confidence"] >= least_confidence)


def weights(scores: pd.DataFrame) -> pd.Series:
    """Each machine counts once in each case, however many windows it has."""
    return 1 / scores.groupby(["home", "appliance", "case", "days"])["kWh"].transform("size")


def _cost(scores: pd.DataFrame, least_confidence: float) -> float:
    useful, shown = scores["MAE"] < scores["always-off MAE"], is_shown(scores, least_confidence)
    return float(weights(scores) @ (MADE_UP_COST * (shown & ~useful) + (useful & ~shown)))


def _ratio(scores: pd.DataFrame) -> pd.Series:
    """Of the larger of the true and the estimated kWh to the smaller."""
    both = scores[["true kWh", "kWh"]].clip(lower=LEAST_KWH)
    return both.max(axis=1) / both.min(axis=1)


def _factor(shown: pd.DataFrame, appliance: str) -> float:
    own = shown[shown["appliance"] == appliance]
    pools = [own] if own["home"].nunique() >= ENOUGH_HOMES else [own, shown]
    return float(np.ceil(100 * max(_quantile(pool) for pool in pools if len(pool))) / 100)


def _quantile(shown: pd.DataFrame) -> float:
    ratios = _ratio(shown).sort_values()
    shares = weights(shown)[ratios.index].cumsum()
    return float(ratios[shares >= COVERAGE * shares.iloc[-1]].iloc[0])
