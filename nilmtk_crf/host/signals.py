"""A mains frame's power, and the quantities that a model takes besides, such as current."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from nilmtk_crf.host import frames
from nilmtk_crf.host.matching import read_signals
from nilmtk_crf.host.signal_source import SignalSource

LABELS = {"current": frames.CURRENT, "reactive": frames.REACTIVE, "apparent": frames.APPARENT}


def are_names(value: Any) -> bool:
    if not isinstance(value, list | tuple):
        return False
    known = all(isinstance(name, str) and name in LABELS for name in value)
    return known and len(set(value)) == len(value)


def mains_signals(
    frame: pd.DataFrame,
    prefer: Hashable,
    names: Sequence[str],
    source: SignalSource,
    period: float | None = None,
) -> pd.DataFrame:
    """A frame on the same index: the power column under its own label, then each named signal.

    Signals that the frame lacks are read from `source`, at `period` if that is known.
    """
    extra = [LABELS[name] for name in names]
    if frame.empty:
        return pd.DataFrame(index=frame.index, columns=range(1 + len(extra)), dtype="float32")
    besides = [label for label in frame.columns if frames.standard_label(label) in extra]
    power = frames.power_column(frame, "the mains", prefer, besides)
    own = {frames.standard_label(column.name): column for column in frames.columns_of(frame)[::-1]}
    for name in names:
        if LABELS[name] in own and power.count() and not own[LABELS[name]].count():
            raise ValueError(f"The mains have a column for {name!r}, but no readings in it.")
    if missing := {name: LABELS[name] for name in names if LABELS[name] not in own}:
        if source.given is None:
            raise ValueError(
                f"The mains have {list(frame.columns)}, but not {list(missing)}. Add the columns "
                f"{list(missing.values())}, or under API give the model 'signal_source': "
                "{'train': ..., 'test': ...} with the experiment's own dicts."
            )
        own |= read_signals(power, missing, source, period)
    arrays = [power.array, *(own[label].array for label in extra)]
    table = pd.DataFrame(dict(enumerate(arrays)), frame.index, copy=False)
    table.columns = frames.appliance_index([power.name, *extra])
    return table


def filled(signal: pd.Series, power: pd.Series) -> pd.Series:
    """The signal, with each missing reading taken from the rows that draw about the same power.

    Otherwise a row with good power would count as missing mains, and be predicted as 0 W.
    """
    readings, watts = frames.as_numbers(signal), frames.as_numbers(power)
    known = np.isfinite(watts) & np.isfinite(readings)
    missing = np.isfinite(watts) & ~known
    if not (missing.any() and known.any()):
        return signal
    usual = pd.Series(readings[known]).groupby(watts[known]).median()
    guesses = np.interp(watts, usual.index, usual)
    return pd.Series(np.where(missing, guesses, readings), signal.index)
