"""Which rows of a recording make up each of a network's examples.

A layout only computes row numbers, a batch at a time, so windows are never copied out in full.
"""

from typing import Protocol

import numpy as np

from nilmtk_crf.recording import Recording

NO_ROW = -1

ExampleIds = range | np.ndarray


class Layout(Protocol):
    training: ExampleIds  # the examples of one epoch
    covering: ExampleIds  # enough examples to predict every row

    def rows(self, examples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each example's input rows and target rows, NO_ROW where there is none."""


class Windows:
    """One window around each row. Past the ends of its run, the nearest reading is repeated."""

    def __init__(self, mains: Recording, length: int, target: int | None) -> None:
        """`target` is the position in the window to predict; None is all of it."""
        self._starts, self._ends = mains.starts, mains.starts + mains.lengths
        self._whole = target is None
        self._offsets = np.arange(length) - (length // 2 if target is None else target)
        self.training: ExampleIds = range(len(mains))
        self.covering: ExampleIds = self.training
        if self._whole:
            stride = max(length // 8, 1)
            self.covering = np.concatenate(
                [np.r_[run.start : run.stop : stride, run.stop - 1] for run in mains.runs()]
            )

    def rows(self, examples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        run = np.searchsorted(self._starts, examples, side="right")[:, None] - 1
        wanted = examples[:, None] + self._offsets
        inputs = np.clip(wanted, self._starts[run], self._ends[run] - 1)
        if self._whole:
            return inputs, np.where(inputs == wanted, inputs, NO_ROW)
        return inputs, examples[:, None]


class DayImages:
    """Each building folded into days by time of day (UTC), and cut into tiles. Gaps are masked."""

    MOST_DAYS = 112  # the paper's image is 112 days of 24 hours
    COLUMNS = 48
    MARGIN = 7  # columns of context on each side of a tile: all that the network can see

    def __init__(self, mains: Recording) -> None:
        self._width = max(round(86_400 / mains.period), 1)
        first_cells = np.rint(mains.start_times / 1e9 / mains.period).astype(np.int64)
        cells = np.repeat(first_cells - mains.starts, mains.lengths) + np.arange(len(mains))
        buildings = np.repeat(mains.buildings, mains.lengths)
        days_used = longest = 0
        for building in np.unique(mains.buildings):
            own = buildings == building
            # Uneven timestamps can round two rows into one cell; the later one moves on.
            count = np.arange(own.sum())
            placed = np.maximum.accumulate(cells[own] - count) + count
            placed -= placed[0] // self._width * self._width
            days = int(placed[-1]) // self._width + 1
            cells[own] = placed + days_used * self._width
            days_used += days + self.MOST_DAYS  # no tile reaches the next building
            longest = max(longest, days)
        self._rows = np.argsort(cells, kind="stable")
        self._cells = cells[self._rows]
        self._height = min(-(-longest // 4) * 4, self.MOST_DAYS)
        self._margin = self.MARGIN if self._width > self.COLUMNS else 0
        day, column = np.divmod(cells, self._width)
        corners = day // self._height * self._height * self._width + column - column % self.COLUMNS
        self.training: ExampleIds = np.unique(corners)
        self.covering: ExampleIds = self.training

    def rows(self, examples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        inner = min(self.COLUMNS, self._width)
        across = np.arange(-self._margin, inner + self._margin)
        down = np.arange(self._height)[:, None] * self._width
        cells = examples[:, None, None] + down + across
        columns = examples[:, None, None] % self._width + across
        found = np.searchsorted(self._cells, cells).clip(max=len(self._cells) - 1)
        present = (self._cells[found] == cells) & (columns >= 0) & (columns < self._width)
        inputs = np.where(present, self._rows[found], NO_ROW)
        return inputs, np.where((across >= 0) & (across < inner), inputs, NO_ROW)
