"""Which rows of which buildings each model is trained on, and which it predicts."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from nilmtk_mc.experiment.buildings import Building, Data, Window, share_rows

Rows = dict[Window, np.ndarray]  # for each building, a mask of its rows


class Fold(NamedTuple):
    number: int  # from 1
    train: Rows
    test: Rows


def folds_of(data: Data, folds: str | int | None, appliances: Sequence[str]) -> list[Fold]:
    """One fold for each building of `train`, or for each block of time, or else `test` itself."""
    if folds is None:
        return [Fold(1, _whole(data.train), _whole(data.test))]
    held_out = _buildings(data.train) if folds == "buildings" else _blocks(data.train, int(folds))
    cut = []
    for number, test in enumerate(held_out, 1):
        rest = {w: ~test[w] if w in test else rows for w, rows in _whole(data.train).items()}
        cut.append(Fold(number, {w: rows for w, rows in rest.items() if rows.any()}, test))
        _check_trainable(cut[-1], data.train, appliances)
    return cut


def _whole(buildings: Mapping[Window, Building]) -> Rows:
    return {window: np.ones(len(building), bool) for window, building in buildings.items()}


def _buildings(buildings: Mapping[Window, Building]) -> Iterator[Rows]:
    homes = dict.fromkeys(window.home for window in buildings)
    if len(homes) < 2:
        raise ValueError("'folds: buildings' needs two or more buildings under 'train'")
    for home in homes:
        yield {window: rows for window, rows in _whole(buildings).items() if window.home == home}


def _blocks(buildings: Mapping[Window, Building], count: int) -> Iterator[Rows]:
    """Blocks are contiguous, because a sample's neighbours would give it away."""
    for one, other in combinations(buildings, 2):
        if one.home == other.home and share_rows(buildings[one], buildings[other]):
            raise ValueError(f"{one} overlaps {other}, so a fold would be tested on its own rows")
    for window, building in buildings.items():
        if len(building) < 2 * count:
            raise ValueError(f"{window} has {len(building)} rows, too few for {count} folds")
    for block in range(count):
        yield {w: np.arange(len(b)) * count // len(b) == block for w, b in buildings.items()}


def _check_trainable(
    fold: Fold, buildings: Mapping[Window, Building], appliances: Sequence[str]
) -> None:
    for name in appliances:
        has_it = [window for window in fold.train if name in buildings[window].plugs]
        if not any(buildings[w].plugs[name][fold.train[w]].count() for w in has_it):
            only = next(window for window in fold.test if name in buildings[window].plugs)
            raise ValueError(
                f"fold {fold.number} holds out all the readings of {name!r}, those of {only}, so "
                "nothing is left to learn it from. Add data that has it, or leave it out"
            )
