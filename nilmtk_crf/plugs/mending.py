"""Each plug's readings, mended where mains shows how, and refused where it does not."""

import logging
from collections.abc import Hashable, Sequence

import numpy as np

from nilmtk_crf.plugs import clock, excess, marks, stuck, units
from nilmtk_crf.plugs.home import Home, homes_of
from nilmtk_crf.recording import Recording

log = logging.getLogger(__name__)

STANDBY = 10.0  # watts; an appliance that stays below never runs


def mend_plugs(mains: Recording, watts: np.ndarray, appliances: Sequence[Hashable]) -> np.ndarray:
    """Training labels without the plugs' faults. docs/faulty-plugs.md describes each.

    `watts` is (samples, appliances), NaN where there is no label. The result is a new array of
    that shape, with no negative reading, and NaN also where a reading cannot be trusted. One
    warning is logged for each plug that was mended. A plug that cannot be mended, or mains in
    kW, raises ValueError.
    """
    mended = np.full(watts.shape, np.nan, np.float32)
    for building, rows, home in homes_of(mains):
        given = watts[rows]
        _check_mains(building, home, given)
        # Rows that no plug labels may be bridged dropouts of mains: no reading moves onto them.
        labelled = np.isfinite(given).any(axis=1)
        for column, name in enumerate(appliances):
            plug = f"{name!r} in building {building + 1} (in the order given)"
            readings = np.where(np.isfinite(given[:, column]), given[:, column], np.nan)
            mended[rows, column] = np.where(labelled, _mend(plug, home, readings), np.nan)
    for column, name in enumerate(appliances):
        _say_if_idle(name, mended[:, column])
    return mended


def _mend(plug: str, home: Home, watts: np.ndarray) -> np.ndarray:
    if np.isnan(watts).all():
        return watts
    notes = []
    for mend in (
        units.mend_unit,
        marks.mend_marks,
        excess.mend_impossible,
        clock.mend_clock,
        stuck.mend_stuck,
    ):
        watts, note = mend(home, watts)
        notes += [note] if note else []
        if np.isnan(watts).all():
            raise _refusal(plug, f"{'; '.join(notes)}, which leaves no reading")
    if evidence := excess.mismatch(home, watts):
        raise _refusal(plug, evidence)
    watts, note = excess.mend_spikes(home, watts)
    notes += [note] if note else []
    if notes:
        log.warning("Mended the plug of %s: %s.", plug, "; ".join(notes))
    return watts


def _refusal(plug: str, evidence: str) -> ValueError:
    return ValueError(
        f"Cannot train on the plug of {plug}: {evidence}. Check its unit, its clock and that "
        "this mains feeds it, or leave it out."
    )


def _check_mains(building: int, home: Home, watts: np.ndarray) -> None:
    if units.looks_like_kilowatts(home.mains, home.period):
        raise ValueError(units.kilowatts_message(building, home.mains, "training needs watts"))


def _say_if_idle(name: Hashable, watts: np.ndarray) -> None:
    readings = watts[np.isfinite(watts)]
    if len(readings) and readings.max() < STANDBY:
        log.warning(
            "%r never runs in training: its highest reading is %.3g W.", name, readings.max()
        )
