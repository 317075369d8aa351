"""Timestamps that lie far from all others, as a mistyped year or a reset clock leaves them."""

from collections.abc import Callable

import numpy as np
import pandas as pd

MOST_STRAYS = 10
LEAST_GAP = pd.Timedelta(days=180)


def refuse_strays(
    times: pd.DatetimeIndex, place_of: Callable[[pd.Timestamp], object], remedy: str
) -> None:
    """Name one of a few of the sorted `times` that half a year or more divides from the rest.

    Whatever fills a grid from the first to the last reading would run out of memory on it.
    """
    steps = np.diff(times.as_unit("ns").asi8)
    for gap in np.flatnonzero(steps > LEAST_GAP.value):
        before, after = gap + 1, len(steps) - gap
        if before != after and min(before, after) <= MOST_STRAYS:
            stray = times[gap if before < after else gap + 1]
            raise ValueError(
                f"{place_of(stray)}: {stray:%Y-%m-%d %H:%M} is far from the other times, "
                f"which are around {times[len(times) // 2]:%Y-%m-%d}; {remedy}"
            )
