"""Recordings as the buildings that the model is fitted on."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from experiments.shipped.recordings import PERIOD, Recorded
from nilmtk_crf.composite.labels import OFF_MARGIN
from nilmtk_mc.datasets.names import MAINS, type_and_instance

APPLIANCES = ("kettle", "microwave", "fridge", "dish washer", "washing machine")
SAME_KIND = {"fridge freezer": "fridge", "freezer": "fridge", "washer dryer": "washing machine"}
DAY = 86400 // PERIOD  # rows
LONGEST_PLUG = 60 * DAY
LEAST_PEAK, LEAST_ROWS_ON = 50, 2  # for a plug to hold a machine
MOST_STANDBY = 0.05  # of a plug's peak
IDLING_ROWS = DAY // 4 + 1  # longer than any programme
DEAD_ROWS = 21 * DAY
MOST_OVERDRAWN = 0.1  # of the plugs' energy, beyond which mains is not on their clock
MIXES, MIX_ROWS = 4, 14 * DAY
MIX_START = pd.Timestamp("2000-01-01", tz="UTC")


def labelled(watts: pd.DataFrame, appliances: Sequence[str]) -> pd.DataFrame:
    """Mains, and each of the appliances that has exactly one plug.

    Where a home has two of a kind, neither is the whole truth about that kind.
    """
    plugs = {name: [own for own in watts if _kind(own) == name] for name in appliances}
    single = {name: _while_alive(watts[own[0]]) for name, own in plugs.items() if len(own) == 1}
    labels = {name: _without_idling(plug) for name, plug in single.items()}
    return pd.DataFrame({MAINS: watts[MAINS], **labels}).dropna(subset=MAINS)


def has_plug(watts: pd.DataFrame, appliance: str) -> bool:
    return appliance in map(_kind, watts)


def has_usable_mains(watts: pd.DataFrame) -> bool:
    if MAINS not in watts:
        return False
    plugs = watts.drop(columns=MAINS).sum(axis=1)
    return bool((plugs - watts[MAINS]).clip(lower=0).sum() <= MOST_OVERDRAWN * plugs.sum())


def buildings_of(recordings: Sequence[Recorded], appliances: Sequence[str]) -> list[pd.DataFrame]:
    """The homes; each other plug of the appliances, as its own mains; mixes of the other plugs."""
    homes, machines, others = [], [], []
    for _, watts in recordings:
        is_home, table = has_usable_mains(watts), pd.DataFrame()
        if is_home and len((table := labelled(watts, appliances)).columns) > 1:
            homes.append(table)
        for column in watts.columns.drop(MAINS, errors="ignore"):
            kind, plug = _kind(column), watts[column].dropna()[:LONGEST_PLUG]
            if kind in table or (plug > LEAST_PEAK).sum() < LEAST_ROWS_ON:
                continue
            if kind in appliances:
                machines.append(pd.DataFrame(dict.fromkeys([MAINS, kind], _without_idling(plug))))
            elif not is_home:
                others.append(plug)
    return [*homes, *machines, *_mixes(others, appliances)]


def training_frames(
    buildings: Sequence[pd.DataFrame], appliances: Sequence[str]
) -> tuple[Any, Any]:
    """The two arguments of `partial_fit`."""
    plugs = [
        (name, [own[[name]] if name in own else pd.DataFrame() for own in buildings])
        for name in appliances
    ]
    return [own[[MAINS]] for own in buildings], plugs


def _kind(column: str) -> str:
    kind = type_and_instance(column)[0]
    return SAME_KIND.get(kind, kind)


def _while_alive(plug: pd.Series) -> pd.Series:
    """A plug that has run, and then reads exactly 0 for its last weeks, has stopped reporting."""
    silent = (plug.fillna(0) == 0)[::-1].cummin()[::-1]
    return plug.mask(silent) if DEAD_ROWS <= silent.sum() < len(plug) else plug


def _without_idling(plug: pd.Series) -> pd.Series:
    """A standby that is large enough to pass for running belongs to the always-on load."""
    window = {"window": IDLING_ROWS, "center": True, "min_periods": 1}
    lasting = plug.rolling(**window).min().rolling(**window).max()
    is_idling = (lasting > OFF_MARGIN) & (lasting < MOST_STANDBY * plug.quantile(0.9999))
    return plug - lasting.where(is_idling, 0)


def _mixes(plugs: Sequence[pd.Series], appliances: Sequence[str]) -> Iterator[pd.DataFrame]:
    """Buildings that hold other loads alone, so that the model learns to pass over them."""
    index = pd.date_range(MIX_START, periods=MIX_ROWS, freq=f"{PERIOD}s")
    for first in range(min(MIXES, len(plugs))):
        mains = sum(np.resize(plug.to_numpy(), MIX_ROWS) for plug in plugs[first::MIXES])
        yield pd.DataFrame({MAINS: mains, **dict.fromkeys(appliances, 0.0)}, index)
