"""Which training rows are held out to search on."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nilmtk_crf.recording import Recording
from nilmtk_crf.support.params import is_number, is_whole


def is_split(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return len(value) > 0 and all(is_whole(position, 0) for position in value)
    return is_number(value) and 0 < value < 1


def search_rows(
    mains: Recording, split: float | Sequence[int], labelled: np.ndarray | None = None
) -> np.ndarray:
    """A mask: the last `split` of each building, or the buildings at the positions in `split`.

    The fraction is of the rows in the mask `labelled`, since mains may run on after the plugs.
    """
    if isinstance(split, Sequence):
        present = sorted(set(mains.buildings.tolist()))
        if not set(split) < set(present):
            raise ValueError(
                f"'search_split' is {list(split)}, but must name some, not all, of {present}: the "
                "training buildings that have rows, counted from 0 in the experiment's order."
            )
        return np.repeat(np.isin(mains.buildings, split), mains.lengths)
    building = mains.building_of_rows()
    held_out = np.zeros(len(mains), bool)
    for position in np.unique(mains.buildings):
        rows = np.flatnonzero(building == position)
        counted = rows if labelled is None else rows[labelled[rows]]
        if n_held := int(len(counted) * split):
            held_out[rows[rows >= counted[-n_held]]] = True
    return held_out
