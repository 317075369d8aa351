"""From a sensor's power, energy per interval or running total to watts over intervals."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from nilmtk_mc.datasets.exports import counters
from nilmtk_mc.datasets.exports.rhythm import (
    LEAST_HOLD,
    LEAST_REGULAR_SHARE,
    RUN,
    Intervals,
    Rhythm,
    find_rhythm,
    intervals_of,
)
from nilmtk_mc.datasets.exports.titles import Unit
from nilmtk_mc.datasets.store import SECOND

DAY = 86400
NOISE_WATTS = 5
COARSE_WATTS = 500


class Timing(NamedTuple):
    on_change: bool | None  # None if the readings are to show it
    holds_for_ever: bool  # if on change; otherwise a very long silence is a gap
    marks_end: bool  # whether a timestamp is the end of its interval
    last: int  # the file's last time, in nanoseconds


class Converted(NamedTuple):
    intervals: Intervals
    how: str  # for the user
    warnings: list[str]


def to_watts(readings: pd.DataFrame, unit: Unit, timing: Timing) -> Converted:
    """`readings` are two or more of a Sensor's. Current and voltage pass as power does."""
    times, values = readings.index.asi8, readings["value"].to_numpy() * (unit.scale or 1)
    if unit.running:
        return _from_totals(times, values, timing)
    is_energy = unit.quantity == "energy"
    if is_energy or "seconds" in readings or timing.marks_end:
        starts, seconds, rhythm = _stated_intervals(readings, timing.marks_end)
        watts = values * 3600 / seconds if is_energy else values
        how = "energy in each interval" if is_energy else ""
        return Converted(intervals_of(starts, seconds, watts, rhythm), how, [])

    rhythm = find_rhythm(times, values, timing.on_change, timing.holds_for_ever)
    seconds = rhythm.seconds
    if rhythm.on_change and (rest := (timing.last - times[-1]) / SECOND) <= rhythm.longest[-1]:
        seconds[-1] += rest
    intervals = intervals_of(times, seconds, values, rhythm)
    is_held = rhythm.on_change and not intervals.is_steady
    return Converted(intervals, "each reading held until the next" if is_held else "", [])


def with_lengths_of(mains: pd.DataFrame, readings: pd.DataFrame, unit: Unit) -> pd.DataFrame:
    """A sensor with energy in only some of mains' intervals takes their length."""
    if unit.quantity != "energy" or unit.running or "seconds" in readings:
        return readings
    if len(readings) == len(mains) or not readings.index.isin(mains.index).all():
        return readings
    period = np.median(np.diff(mains.index.asi8))
    steps = np.diff(readings.index.asi8)
    if len(steps) >= RUN and (steps == np.median(steps)).mean() >= LEAST_REGULAR_SHARE:
        return readings
    return readings.assign(seconds=period / SECOND)


def with_usual_sign(converted: Converted, unit: Unit) -> Converted:
    """A clamp that faces the other way reads use as negative, by night as well as by day."""
    watts, seconds = converted.intervals.values, converted.intervals.seconds.sum()
    if unit.quantity not in ("active", "energy") or seconds < DAY:
        return converted
    if watts.max() > NOISE_WATTS or watts.mean() > -NOISE_WATTS:
        return converted
    how = ", ".join(filter(None, [converted.how, "with its sign reversed"]))
    return converted._replace(intervals=converted.intervals._replace(values=-watts), how=how)


def _stated_intervals(
    readings: pd.DataFrame, marks_end: bool
) -> tuple[np.ndarray, np.ndarray, Rhythm]:
    """Starts and lengths of rows that each sum up an interval, and are never held beyond it."""
    times, values = readings.index.asi8, readings["value"].to_numpy()
    if marks_end:
        backwards = find_rhythm(-times[::-1], values[::-1], False)
        seconds = _lengths(backwards)[::-1]
        rhythm = backwards._replace(periods=backwards.periods[::-1])
        return times - np.round(seconds * SECOND).astype(np.int64), seconds, rhythm
    rhythm = find_rhythm(times, values, False)
    if "seconds" not in readings:
        return times, _lengths(rhythm), rhythm
    seconds = readings["seconds"].to_numpy()
    # Some utilities end a quarter of an hour at 00:14, or at 00:14:59.
    short = np.median(rhythm.steps[:-1] - seconds[:-1])
    if 0 < short <= min(60, np.median(seconds) / 4):
        seconds = seconds + short
    seconds = np.minimum(seconds, rhythm.steps)
    return times, seconds, rhythm._replace(periods=seconds, is_regular=True)


def _lengths(rhythm: Rhythm) -> np.ndarray:
    if rhythm.is_regular:
        return rhythm.seconds
    return np.where(rhythm.steps <= rhythm.longest, rhythm.steps, np.median(rhythm.steps[:-1]))


def _from_totals(times: np.ndarray, totals: np.ndarray, timing: Timing) -> Converted:
    times, totals = times[~np.isnan(totals)], totals[~np.isnan(totals)]
    rhythm = find_rhythm(times, totals, timing.on_change, timing.holds_for_ever)
    if rhythm.on_change and timing.last > times[-1]:  # a tariff that is not in force writes nothing
        times, totals = np.r_[times, timing.last], np.r_[totals, totals[-1]]
        rhythm = find_rhythm(times, totals, True, timing.holds_for_ever)
    keep = counters.without_glitches((times - times[0]) / SECOND, totals)
    times, totals = times[keep], totals[keep]
    seconds = np.diff(times) / SECOND
    energy = counters.counted(totals, seconds)

    # A counter knows what was used in a gap, but over hours a flat line would be invention.
    longest = np.maximum(rhythm.longest[keep][:-1], LEAST_HOLD + rhythm.periods[keep][:-1])
    tick = counters.tick(totals)
    in_gap = (seconds > longest) & (np.abs(energy) > 2 * tick)
    warnings = []
    if dropped := (~keep).sum():
        warnings.append(f"{dropped} of its readings dip or spike, and are passed over")
    if unknown := np.isnan(energy).sum():
        warnings.append(f"{unknown} of its steps cannot be energy used, and count as missing")
    if in_gap.any():
        lost = energy[in_gap].sum() / 1000
        warnings.append(f"it counted a further {lost:.2f} kWh during gaps, which is left out")
    step_watts = tick * 3600 / np.median(seconds)
    if step_watts > COARSE_WATTS and 2 * np.isclose(energy, tick).sum() > (energy != 0).sum():
        warnings.append(
            f"it counts in steps of {tick:.4g} Wh, so its watts jump by {step_watts:.0f}"
        )
    watts = np.where(in_gap, np.nan, energy * 3600 / seconds)
    rhythm = rhythm._replace(periods=rhythm.periods[keep])
    return Converted(intervals_of(times[:-1], seconds, watts, rhythm), "a running total", warnings)
