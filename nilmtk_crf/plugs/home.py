"""One building's mains: the witness against which its plugs are checked."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from nilmtk_crf.recording import Recording

STEP_SECONDS = 60  # steps are taken between means this long, since meters disagree over seconds
FAR_APART = 10**9  # samples
ROWS_AT_ONCE = 2**17  # or years of readings would need gigabytes of scratch space


class Home:
    """A building's rows, each in its slot: the samples since the first row, gaps included."""

    def __init__(
        self, mains: np.ndarray, plugs: np.ndarray, slots: np.ndarray, period: float
    ) -> None:
        self.mains, self.slots, self.period = mains, slots, period
        self.plugs = np.where(np.isfinite(plugs), plugs, np.nan)  # (rows, appliances), as given
        self.width = self.samples(STEP_SECONDS)

    def samples(self, seconds: float) -> int:
        return max(1, round(seconds / self.period))

    def at(self, values: np.ndarray, slots: np.ndarray) -> np.ndarray:
        """`values`, one for each row, looked up by slot. NaN in gaps."""
        rows = np.minimum(np.searchsorted(self.slots, slots), len(self.slots) - 1)
        return np.where(self.slots[rows] == slots, values[rows], np.nan)

    def steps_of(self, watts: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The mean of the window that ends at each of `rows`, less that of the window before."""
        if self.width == 1:
            follows = self.slots[rows] - self.slots[rows - 1] == 1
            return np.where(follows, watts[rows] - watts[rows - 1], np.nan)
        known = np.isfinite(watts)
        sums, counts = np.zeros(len(watts) + 1), np.zeros(len(watts) + 1, np.int32)
        np.copyto(sums[1:], watts, where=known)
        np.cumsum(sums, out=sums)
        np.cumsum(known, dtype=np.int32, out=counts[1:])

        def steps_at(ends: np.ndarray) -> np.ndarray:
            first, middle = (
                np.searchsorted(self.slots, self.slots[ends] - n * self.width + 1) for n in (2, 1)
            )
            with np.errstate(invalid="ignore"):
                now = (sums[ends + 1] - sums[middle]) / (counts[ends + 1] - counts[middle])
                before = (sums[middle] - sums[first]) / (counts[middle] - counts[first])
            return (now - before).astype(np.float32)

        pieces = np.array_split(rows, len(rows) // ROWS_AT_ONCE + 1)
        return np.concatenate([steps_at(piece) for piece in pieces])

    @cached_property
    def steps(self) -> np.ndarray:
        return self.steps_of(self.mains, np.arange(len(self.mains)))

    @cached_property
    def ticks(self) -> np.ndarray:
        """One row in every window, so that a switch is counted once at any sample period."""
        return np.flatnonzero(np.diff(self.slots // self.width, append=-1))

    @cached_property
    def step_sizes(self) -> np.ndarray:
        """The sizes of the steps of mains, in rising order."""
        sizes = np.abs(self.steps[self.ticks])
        return np.sort(sizes[np.isfinite(sizes)])

    @cached_property
    def usual_range(self) -> tuple[float, float]:
        """The lowest and highest mains, but for spikes of its own."""
        low, high = np.quantile(self.mains, [0.001, 0.999])
        return float(low), float(high)

    @cached_property
    def most_drawn(self) -> np.ndarray:
        """The most that the home can have drawn at each row. NaN where mains does not tell.

        Generation hides load: as much as is ever exported, and any amount while mains reads 0.
        """
        generation = max(-self.usual_range[0], 0)
        return np.where(self.mains == 0, np.nan, self.mains + generation)


def homes_of(mains: Recording, watts: np.ndarray) -> Iterator[tuple[int, np.ndarray, Home]]:
    """Each building's position, its rows in the recording, and its readings."""
    first_rows = mains.starts
    for building in np.unique(mains.buildings[mains.lengths > 0]):
        runs = np.flatnonzero((mains.buildings == building) & (mains.lengths > 0))
        lengths = mains.lengths[runs]
        apart = np.rint(np.diff(mains.start_times[runs]) / (mains.period * 1e9)).astype(np.int64)
        gaps = apart - lengths[:-1]
        gaps[gaps < 0] = FAR_APART  # the clock went back, so these runs cannot be related
        slots = np.arange(lengths.sum())
        rows = slots + np.repeat(first_rows[runs] - (np.cumsum(lengths) - lengths), lengths)
        slots += np.repeat(np.r_[0, np.cumsum(gaps)], lengths)
        yield int(building), rows, Home(mains.mains[rows], watts[rows], slots, mains.period)
