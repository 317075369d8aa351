"""Each plug's readings, mended where mains shows how, and refused where it does not."""

import logging
from collections.abc import Hashable, Sequence

import numpy as np

from nilmtk_crf.plugs import clock, excess, marks, stuck, units
from nilmtk_crf.plugs.home import Home, homes_of
from nilmtk_crf.recording import Recording

log = logging.getLogger(__name__)

STANDBY = 10.0  # watts by which an idle appliance may vary

# Those that compare readings with mains row by row come after the clock is set right.
MENDS = (
    units.mend_unit,
    marks.mend_marks,
    excess.mend_impossible,
    clock.mend_clock,
    stuck.mend_stuck,
    excess.mend_spikes,
)


def mend_plugs(mains: Recording, watts: np.ndarray, appliances: Sequence[Hashable]) -> np.ndarray:
    """Training labels without wrong units, marks for "missing", spikes, lags or stuck readings.

    `watts` is (samples, appliances), NaN where there is no label. The result is a new array of
    that shape, with no negative reading, and NaN also where a reading cannot be trusted. One
    warning is logged for each plug that was mended. A plug that cannot be mended, or mains in
    kW, raises ValueError.
    """
    mended = np.full(watts.shape, np.nan, np.float32)
    last_mended = {}
    for building, rows, home in homes_of(mains, watts):
        if units.looks_like_kilowatts(home.mains, home.period) or units.is_dwarfed(home):
            raise units.in_kilowatts(building, home.mains, "training needs watts")
        # Rows that no plug labels may be bridged dropouts of mains: no reading moves onto them.
        labelled = np.isfinite(home.plugs).any(axis=1)
        for column, name in enumerate(appliances):
            plug = f"{name!r} in building {building + 1} (in the order given)"
            readings, note = _mend(plug, home, np.ascontiguousarray(home.plugs[:, column]))
            mended[rows, column] = np.where(labelled, readings, np.nan)
            if note:
                log.warning("Mended the plug of %s: %s.", plug, note)
                last_mended[column] = plug, f"no reading remains after we {note}"
    for column, name in enumerate(appliances):
        if column in last_mended and np.isnan(mended[:, column]).all():
            raise _refusal(*last_mended[column])
        _say_if_idle(name, mended[:, column])
    return mended


def _mend(plug: str, home: Home, watts: np.ndarray) -> tuple[np.ndarray, str]:
    """One plug's readings, and what was done to them."""
    notes = []
    for mend in MENDS:
        if np.isnan(watts).all():
            break
        watts, note = mend(home, watts)
        notes += [note] if note else []
    if evidence := excess.mismatch(home, watts):
        raise _refusal(plug, evidence)
    return watts, "; ".join(notes)


def _refusal(plug: str, evidence: str) -> ValueError:
    return ValueError(
        f"Cannot train on {plug}: {evidence}. Check the plug's unit and clock, and that this "
        "mains feeds it, or leave it out."
    )


def _say_if_idle(name: Hashable, watts: np.ndarray) -> None:
    readings = watts[np.isfinite(watts)]
    if not len(readings) or np.ptp(readings) > STANDBY:
        return
    low, high = readings.min(), readings.max()
    if low > STANDBY:
        log.warning("%r never runs or never stops in training: it reads about %.0f W.", name, low)
    else:
        hint = " If that is in kW, multiply it by 1000." if high > low else ""
        log.warning("%r never runs in training: it reads at most %.3g W.%s", name, high, hint)
