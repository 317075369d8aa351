"""A plug's large steps, and how well mains shows them."""

from dataclasses import dataclass

import numpy as np

from nilmtk_crf.plugs.home import Home

LEAST_STEP = 15.0  # watts; smaller ones drown in the noise of mains
SHOWN = 0.45  # the likeness of a switch that mains shows; apparent mains may halve a step
MISSED = 0.4  # the share of a sound plug's switches that other loads are taken to hide
CONVINCING = 15.0  # log odds; the best of thousands of wrong guesses may reach 10
RATIO_SPREAD = 0.35  # of the logarithm of a mains step over the plug's step


@dataclass(frozen=True)
class Switches:
    home: Home
    rows: np.ndarray
    sizes: np.ndarray  # watts, negative for a fall

    @classmethod
    def of(cls, home: Home, watts: np.ndarray) -> Switches:
        steps = home.steps_of(watts, home.ticks)
        large = np.flatnonzero(np.abs(steps) >= LEAST_STEP)
        if len(large):
            sizes = np.abs(steps[large])
            large = large[sizes >= np.quantile(sizes, 0.95) / 4]
        return cls(home, home.ticks[large], steps[large])

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: slice | np.ndarray) -> Switches:
        return Switches(self.home, self.rows[which], self.sizes[which])

    def likeness(self, lags: np.ndarray) -> np.ndarray:
        """How like each switch the step of mains was, `lags` samples earlier: (switches, lags).

        It is the smaller step over the larger, 0 if they are opposed, and NaN in a gap.
        """
        home = self.home
        seen = home.at(home.steps, home.slots[self.rows, None] - lags)
        ratio = np.maximum(seen / self.sizes[:, None], 1e-6)
        return np.minimum(ratio, 1 / ratio)

    def likeness_on_time(self) -> np.ndarray:
        return self.likeness(np.array([0]))[:, 0]

    def evidence(self, likeness: np.ndarray) -> np.ndarray:
        """The log of the odds that each likeness, (switches, lags), is no accident."""
        fit = np.exp(-0.5 * (np.log(likeness) / RATIO_SPREAD) ** 2)
        odds = MISSED + (1 - MISSED) * fit / self._fit_by_chance()[:, None]
        return np.nan_to_num(np.log(odds))

    def _fit_by_chance(self) -> np.ndarray:
        """The share of the steps of mains that have about each switch's size and sign."""
        steps, sizes = self.home.step_sizes, np.abs(self.sizes)
        about = np.exp(RATIO_SPREAD * np.sqrt(np.pi / 2))  # a box as large as the bell curve
        alike = np.searchsorted(steps, sizes * about) - np.searchsorted(steps, sizes / about)
        return np.maximum((alike + 1) / (2 * len(steps) + 2), 0.005)


def mean_of(likeness: np.ndarray) -> float:
    """The mean of those that are known, or 0."""
    known = likeness[np.isfinite(likeness)]
    return float(known.mean()) if len(known) else 0.0
