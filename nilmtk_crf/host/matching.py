"""Which building a mains frame came from.

API hands a model power alone, and nothing in a frame names its building. So a signal that the
frame lacks is read from the experiment's files, from the one building whose power is the frame's.
"""

import logging
from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd

from nilmtk_crf.host import frames
from nilmtk_crf.host.frames import Readings
from nilmtk_crf.host.signal_source import Mains, SignalSource, Window, windows_of

log = logging.getLogger(__name__)

SCRAP_ROWS = 2  # chunk-wise API leaves frames that are all edge, and nothing shows whose they are


def read_signals(
    power: pd.Series,
    wanted: Mapping[str, Hashable],
    source: SignalSource,
    period: float | None,
) -> dict[Hashable, pd.Series]:
    """The `wanted` signals by their labels, row for row, from the building that drew `power`."""
    labels, times = list(wanted.values()), frames.timestamps(power)
    known = frames.align([power], 0)
    matches = _matches(power, known, source, period) if len(known.times) else []
    if not matches:
        _refuse_unless_a_scrap(known, windows_of(source.given))
        return {label: pd.Series(np.nan, times, np.float32) for label in labels}
    for mains in matches:
        for name, label in wanted.items():
            if label not in mains.readings:
                raise ValueError(
                    f"The mains of {mains.window} have no {name!r}. They have {mains.quantities}."
                )
            if mains.readings[label].reindex(known.times).isna().all():
                raise ValueError(f"The mains of {mains.window} have no {name!r} at these times.")
    first, *others = matches
    for other in others:
        same_meter = str(other.window) == str(first.window)
        ours, theirs = (mains.readings[labels].reindex(known.times) for mains in (first, other))
        if not same_meter and not ours.equals(theirs):
            raise ValueError(
                f"These mains could be {first.window} or {other.window}: both have this power, "
                f"but their {list(wanted)} differ. List only one in 'signal_source'."
            )
    return {label: first.readings[label].reindex(times) for label in labels}


def _matches(
    power: pd.Series, known: Readings, source: SignalSource, period: float | None
) -> list[Mains]:
    if period:
        periods = [round(period)]
    else:
        # A few rows do not show their period, so the periods met before are tried first.
        steps = np.rint(frames.steps_between(frames.timestamps(power))).astype(int)
        periods = [*source.periods(), int(np.gcd.reduce(steps))]
    for seconds in filter(None, periods):
        if matches := [m for m in source.mains_at(seconds) if _drew(m, power.name, known)]:
            return matches
    return []


def _drew(mains: Mains, label: Hashable, known: Readings) -> bool:
    """Whether a building's power equals the frame's at every row that API cannot have cut."""
    index = mains.readings.index
    if not len(index) or known.times[0] < index[0] or known.times[-1] > index[-1]:
        return False
    watts = known.values[:, 0]
    # A chunk's first and last rows average part of a period, and the first may be filled forward.
    inner = slice(int(np.argmax(watts != watts[0])), -1)
    rows = inner if inner.start and len(watts[inner]) else slice(None)
    kinds = [frames.ACTIVE, frames.APPARENT]
    return any(
        np.allclose(mains.readings[kind].reindex(known.times[rows]), watts[rows], rtol=1e-6)
        for kind in ([label] if label in kinds else kinds)
        if kind in mains.readings
    )


def _refuse_unless_a_scrap(known: Readings, windows: tuple[Window, ...]) -> None:
    if len(known.times) > SCRAP_ROWS:
        listed = "; ".join(f"{w} from {w.start} to {w.end}" for w in windows[:5])
        raise ValueError(
            "No building in 'signal_source' has the power of these mains, so their extra signals "
            f"are unknown. It lists {listed}{' and more' if len(windows) > 5 else ''}. Give it "
            "the experiment's own 'train' and 'test' dicts, and turn off 'artificial_aggregate'. "
            "With 'chunk_size', use a 'sample_rate' that divides an hour: API shifts the others."
        )
    if len(known.times):
        log.warning("%d rows of mains match no building and count as missing", len(known.times))
