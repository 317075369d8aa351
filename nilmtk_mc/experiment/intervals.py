"""Mean scores and paired differences between methods, with 95% intervals.

Neighbouring samples are not independent, so whole units are left out in turn (the jackknife):
buildings where there are enough, and otherwise blocks of days. Each score is computed anew on
what is left, so ratios such as F1 need no special care. Student's t allows for there being few
units, where a bootstrap's percentiles would be far too narrow.
"""

from collections.abc import Hashable, Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from nilmtk_crf.host.metrics import Metric
from nilmtk_crf.support.quiet import quiet
from nilmtk_mc.experiment.scores import (
    HIGHER_IS_BETTER,
    LOWER_IS_BETTER,
    SHARES,
    BySeed,
    on_rows,
    with_always_off,
)

LEVEL = 0.95
FEWEST_BUILDINGS = 3  # with two, t is 12.7 and an interval says nothing
MOST_BLOCKS = 10  # more would narrow t by little, and short blocks depend on each other
ALL = "(all)"  # in place of an appliance: the mean over appliances


class Intervals(NamedTuple):
    """`low` and `high` are NaN where the data is too little for an interval.

    `means` has the columns appliance, metric, method, mean, low, high and best. `best` is true of
    a method whose paired difference from every other is in its favour throughout its interval.
    `differences` has appliance, metric, method, other, mean, low and high, of `method` minus
    `other`, and wins: whether all of the interval favours `method`. `statement` says how they
    were made.
    """

    means: pd.DataFrame
    differences: pd.DataFrame
    statement: str


def intervals_of(
    by_seed: BySeed, metrics: Mapping[str, Metric], homes: Sequence[Hashable] | None = None
) -> Intervals:
    """`homes` has a name for each test building, the same for two windows of one home."""
    first = next(iter(by_seed.values()))
    home_numbers, distinct = pd.factorize(pd.Series(homes or list(first)))
    by_building = len(distinct) >= FEWEST_BUILDINGS
    days = [pd.factorize(tested.truth.index.normalize(), sort=True)[0] for tested in first.values()]
    n_blocks = 0 if by_building else min(MOST_BLOCKS, *(own.max() + 1 for own in days))
    blocks = [own * n_blocks // (own.max() + 1) for own in days]

    cells = [(place, name) for place, own in enumerate(first.values()) for name in own.truth]
    predictions = [[with_always_off(s[key]) for s in by_seed.values()] for key in first]
    truths = [tested.truth for tested in first.values()]
    with quiet():  # NILMTK's metrics warn of a plug that is never on
        scores = np.stack(
            [_scores(truths[p][n], predictions[p], metrics, blocks[p], n_blocks) for p, n in cells]
        )
    if by_building:
        own_home = home_numbers[[place for place, _ in cells], None] == np.arange(len(distinct))
        without = np.where(own_home[:, None, None, None, :], np.nan, scores)
        scores = np.concatenate([scores, without], axis=-1)

    names = pd.Series([name for _, name in cells])
    chosen = {ALL: slice(None)} | names.groupby(names, sort=False).indices
    methods, means, differences = list(predictions[0][0]), [], []
    for name, among in chosen.items():
        for position, metric in enumerate(metrics):
            own = dict(zip(methods, scores[among, position].swapaxes(0, 1), strict=True))
            alone, paired = _compare(own, metric, by_building)
            means += [(name, metric, *row) for row in alone]
            differences += [(name, metric, *row) for row in paired]
    keys, estimate = ["appliance", "metric", "method"], ["mean", "low", "high"]
    return Intervals(
        pd.DataFrame(means, columns=[*keys, *estimate, "best"]),
        pd.DataFrame(differences, columns=[*keys, "other", *estimate, "wins"]),
        _statement(len(distinct), n_blocks, len(by_seed)),
    )


def _scores(
    plug: pd.Series,
    predictions: Sequence[Mapping[Any, pd.DataFrame]],
    metrics: Mapping[str, Metric],
    blocks: np.ndarray,
    n_blocks: int,
) -> np.ndarray:
    """(metrics, methods, seeds, 1 + blocks): on all the plug's rows, then without each block."""
    scores = np.full((len(metrics), len(predictions[0]), len(predictions), 1 + n_blocks), np.nan)
    metered = plug.notna().to_numpy()
    for left_out in range(-1, n_blocks):
        rows = metered & (blocks != left_out)
        truth = plug[rows]
        for seed, methods in enumerate(predictions if len(truth) else ()):
            for method, watts in enumerate(methods.values()):
                predicted = on_rows(watts, rows, truth)
                values = [score(truth, predicted) for score in metrics.values()]
                scores[:, method, seed, 1 + left_out] = values
    return np.where(np.isfinite(scores), scores, np.nan)


def _compare(
    scores: Mapping[Any, np.ndarray], metric: str, by_building: bool
) -> tuple[list[tuple], list[tuple]]:
    """The rows of `means` and of `differences` for one metric."""
    paired = {
        (method, other): _estimate(scores[method] - scores[other], by_building)
        for method, other in combinations(scores, 2)
    }
    sign = (metric in HIGHER_IS_BETTER) - (metric in LOWER_IS_BETTER)
    wins = {pair for pair, (_, *ends) in paired.items() if all(sign * end > 0 for end in ends)}
    wins |= {pair[::-1] for pair, (_, *ends) in paired.items() if all(sign * e < 0 for e in ends)}
    defined = [method for method, own in scores.items() if not np.isnan(own).all()]
    least = 0 if metric in SHARES | LOWER_IS_BETTER else -np.inf
    most = 1 if metric in HIGHER_IS_BETTER else np.inf
    alone = []
    for method, own in scores.items():
        rivals = [other for other in defined if other != method]
        best = bool(rivals) and all((method, other) in wins for other in rivals)
        mean, *ends = _estimate(own, by_building)
        alone.append((method, mean, *np.clip(ends, least, most), best))
    return alone, [(*pair, *estimate, pair in wins) for pair, estimate in paired.items()]


def _estimate(scores: np.ndarray, by_building: bool) -> tuple[float, float, float]:
    """The mean and its interval, from scores of (cells, seeds, 1 + units). NaN is undefined."""
    whole, without = scores[..., 0], scores[..., 1:]
    if by_building:  # one that lacks the appliance is no unit of its score
        without = without[..., (np.isnan(without) & ~np.isnan(whole)[..., None]).any(axis=(0, 1))]
    by_seed = _mean(whole)
    mean, by_seed, left = float(_mean(by_seed)), by_seed[~np.isnan(by_seed)], _mean(_mean(without))
    if len(left) < 2 or np.isnan([mean, *left]).any():
        return mean, np.nan, np.nan
    # The data and the seeds vary independently, so their variances add up.
    parts = [((len(left) - 1) * left.var(), len(left) - 1)]
    if len(by_seed) > 1:
        parts.append((by_seed.var(ddof=1) / len(by_seed), len(by_seed) - 1))
    variance = sum(part for part, _ in parts)
    if not variance:
        return mean, mean, mean
    freedom = 1 / sum((part / variance) ** 2 / own for part, own in parts)  # Welch-Satterthwaite
    reach = stats.t.ppf((1 + LEVEL) / 2, freedom) * np.sqrt(variance)
    return mean, mean - reach, mean + reach


def _mean(values: np.ndarray) -> np.ndarray:
    """Of the defined values along the first axis."""
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis=0) / (~np.isnan(values)).sum(axis=0)


def _statement(n_homes: int, n_blocks: int, n_seeds: int) -> str:
    text = (
        "A score is the mean over appliances, test buildings and seeds, where each appliance is "
        "scored on all of its tested rows in a building. "
    )
    if n_blocks == 1:
        return text + "There are no intervals, since a test building has only one day."
    units = f"{n_blocks} blocks of whole days" if n_blocks else f"{n_homes} test buildings"
    text += (
        f"Brackets are {LEVEL:.0%} intervals from Student's t, with a jackknife that leaves out "
    )
    text += f"each of the {units} in turn"
    if n_seeds > 1:
        text += f", and with the variance between {n_seeds} seeds added. "
    else:
        text += ". There is one seed, so they leave out the variation between seeds. "
    if n_blocks:
        text += f"They hold for other days in {'these homes' if n_homes > 1 else 'this home'}, "
        text += "not for other homes. "
    return text + "Differences are paired: both methods are scored on the same rows."
