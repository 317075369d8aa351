"""A home's readings, and what they can show without any model."""

from functools import cached_property

import numpy as np
import pandas as pd

from nilmtk_crf.host.frames import APPARENT, GAP_PERIODS, align, bridge, power_label
from nilmtk_crf.recording import lengths_of
from nilmtk_mc.datasets.summary import LEAST_RETURNING_SHARE, RETURNING_WATTS

HOUR, DAY = 3600, 86400
FLOOR_QUANTILE = 0.05  # of a day's readings; the very lowest may be a power cut
DARK_HOURS = 8  # opposite those in which the home generates
LEAST_HELD = 3  # samples
HELD_SHARE = 0.7


class Meter:
    """Mains on a grid, with a row for each sample of a short dropout and none in a longer gap."""

    def __init__(self, mains: pd.DataFrame, period: float) -> None:
        power = power_label(mains, "mains")
        self.period = period
        self.is_apparent = power == APPARENT
        self.shows_hours = period <= HOUR
        readings = align([mains[power]], 0)
        if self.shows_hours:  # a missing day is no short dropout
            readings = bridge(readings, 1, period)
        index = pd.to_datetime(readings.times, utc=True).tz_convert(mains.index.tz)
        self.signals = mains.reindex(index)  # as a model takes them, NaN in a dropout
        self.watts = pd.Series(readings.values[:, 0], index, float)  # with dropouts bridged
        self.clock = index.tz_localize(None)  # each row's time on the home's wall
        self.days = self.clock.normalize()

    @property
    def seconds(self) -> float:
        """That have a reading."""
        return float(self.durations.sum())

    @property
    def missing_seconds(self) -> float:
        first, last = self.watts.index[[0, -1]]
        return max((last - first).total_seconds() + self.period - self.seconds, 0)

    @cached_property
    def durations(self) -> np.ndarray:
        """The seconds that each row stands for. Days and months differ in length."""
        steps = np.r_[np.diff(self.watts.index.asi8) / 1e9, self.period]
        return np.where(steps <= GAP_PERIODS * self.period, steps, self.period)

    @cached_property
    def generates(self) -> bool:
        """Whether electricity goes back to the grid, as with solar panels."""
        return bool((self.watts < RETURNING_WATTS).mean() > LEAST_RETURNING_SHARE)

    def floor(self) -> pd.Series:
        """At each row, the watts that the home hardly drops below on that day."""
        dark = self._dark()
        by_day = self.watts[dark].groupby(self.days[dark])
        lows, counts = by_day.quantile(FLOOR_QUANTILE).clip(lower=0), by_day.size()
        # A few hours of a day may all be busy ones.
        lows = lows[counts >= counts.max() / 2]
        usual = lows.median() if len(lows) else 0.0
        return lows.reindex(self.days).fillna(usual).set_axis(self.watts.index)

    def detailed(self) -> np.ndarray:
        """A mask of the rows, without the days on which a slower meter's readings were repeated."""
        return self.watts.groupby(self.days).transform(_is_held).to_numpy() == 0

    def _dark(self) -> np.ndarray:
        """A mask of the rows in which no panel hides a load. The clock may be in any zone."""
        # A meter that counts only what is bought rests at zero in the sun.
        sunny = self.watts.to_numpy() <= 0
        if sunny.mean() <= LEAST_RETURNING_SHARE:
            return np.ones(len(sunny), bool)
        angles = 2 * np.pi * ((self.clock - self.days).total_seconds() / DAY).to_numpy()
        noon = np.angle(np.exp(1j * angles[sunny]).sum())
        return np.cos(angles - noon) <= -np.cos(np.pi * DARK_HOURS / 24)


def _is_held(watts: pd.Series) -> float:
    """1 if the readings rest between changes, nearly always for the same time, and otherwise 0."""
    rests = lengths_of(np.diff(watts.to_numpy(), prepend=np.nan) != 0)
    rests = rests[rests > 1]  # a change that falls inside a sample leaves a rest of one
    if len(rests) < 3 or rests.sum() < HELD_SHARE * len(watts):
        return 0.0
    usual = np.median(rests)
    return float(usual >= LEAST_HELD and np.mean(np.abs(rests - usual) <= 1) >= HELD_SHARE)
