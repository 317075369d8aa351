"""Which examples a short epoch trains on.

In most windows the appliance is off and mains is quiet, and a network soon learns nothing more
from them. So the others are drawn more often, and weighted down to keep the loss unbiased.
"""

from typing import Any

import numpy as np

from nilmtk_mc.networks.layouts import NO_ROW, Layout

AT_A_TIME = 256  # examples whose rows are listed at once


def chances_of(layout: Layout, mains: np.ndarray, watts: np.ndarray) -> np.ndarray:
    """Of each training example: a third even, a third by its watts, and a third by high mains."""
    labelled = ~np.isnan(watts)
    high = np.maximum(mains - np.median(mains), 0) * labelled
    parts = labelled, np.abs(np.nan_to_num(watts)), high
    by_row: Any = sum(part / (part.sum(dtype=np.float64) or 1) for part in parts)
    examples, sums = np.asarray(layout.training), []
    for start in range(0, len(examples), AT_A_TIME):
        _, targets = layout.rows(examples[start : start + AT_A_TIME])
        targets = targets.reshape(len(targets), -1)
        sums.append(np.where(targets == NO_ROW, 0, by_row[targets]).sum(axis=1, dtype=np.float64))
    chances = np.concatenate(sums)
    return chances / chances.sum()


def draw(
    layout: Layout, chances: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """`count` examples in random order, and their weights."""
    drawn = rng.choice(len(chances), count, p=chances)
    weights = 1 / (np.count_nonzero(chances) * chances[drawn])
    return np.asarray(layout.training)[drawn], weights.astype(np.float32)
