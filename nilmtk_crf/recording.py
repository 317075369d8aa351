"""Mains readings as arrays, cut into gap-free runs. This is what every model sees."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo

import numpy as np

from nilmtk_crf.rolling import rolling_max, rolling_min

# A home generates where its mains stays this far below zero for this long: it is no glitch.
EXPORT_WATTS, EXPORT_SECONDS = 10, 300
GENERATION_REACH = 12 * 3600  # seconds before and after an export in which panels may hide loads


@dataclass(frozen=True)
class Recording:
    """Runs of evenly spaced samples, laid end to end."""

    signals: np.ndarray  # (samples, signals) float32; column 0 is mains watts
    lengths: np.ndarray  # (runs,) samples in each run
    start_times: np.ndarray  # (runs,) nanoseconds since 1970, UTC
    buildings: np.ndarray  # (runs,) position of each run's building among the frames given
    period: float  # seconds between samples
    timezone: tzinfo | None = None

    def __len__(self) -> int:
        return len(self.signals)

    @property
    def mains(self) -> np.ndarray:
        return self.signals[:, 0]

    @property
    def starts(self) -> np.ndarray:
        """The first row of each run."""
        return np.cumsum(self.lengths) - self.lengths

    def runs(self) -> Iterator[slice]:
        for start, length in zip(self.starts.tolist(), self.lengths.tolist(), strict=True):
            yield slice(start, start + length)

    def building_of_rows(self) -> np.ndarray:
        return np.repeat(self.buildings.astype(np.int32), self.lengths)

    def generating(self) -> np.ndarray:
        """A mask of the rows in which mains may be net of the home's own generation."""
        if self.mains.min(initial=0) >= -EXPORT_WATTS:
            return np.zeros(len(self), bool)
        power = np.ascontiguousarray(self.mains)
        half, reach = (round(s / self.period) for s in (EXPORT_SECONDS / 2, GENERATION_REACH))
        lasting = rolling_max(power, self.lengths, half, half)
        return rolling_min(lasting, self.lengths, reach, reach) < -EXPORT_WATTS

    def without(self, loads: Sequence[np.ndarray]) -> Recording:
        """The residual once these watts are taken off mains. Extra signals pass unchanged."""
        if not loads:
            return self
        signals = self.signals.copy()
        for watts in loads:
            signals[:, 0] -= watts
        np.maximum(signals[:, 0], 0, out=signals[:, 0], where=~self.generating())
        return replace(self, signals=signals)

    def select(self, keep: np.ndarray) -> Recording:
        """The rows where the mask `keep` is true. Rows left out become gaps."""
        opens_run = _opens_run(self.lengths, keep)
        first_rows = np.flatnonzero(opens_run)
        return self._part(self.signals[keep], first_rows, lengths_of(opens_run[keep]))

    def rows(self, span: slice) -> Recording:
        """A stretch of rows, without copying them."""
        starts = self.starts
        first_rows = np.r_[span.start, starts[(starts > span.start) & (starts < span.stop)]]
        return self._part(self.signals[span], first_rows, np.diff(first_rows, append=span.stop))

    def _part(self, signals: np.ndarray, first_rows: np.ndarray, lengths: np.ndarray) -> Recording:
        run = np.searchsorted(self.starts, first_rows, side="right") - 1
        delays = (first_rows - self.starts[run]) * round(self.period * 1e9)
        start_times, buildings = self.start_times[run] + delays, self.buildings[run]
        return Recording(signals, lengths, start_times, buildings, self.period, self.timezone)


def kept_lengths(lengths: np.ndarray, keep: np.ndarray) -> np.ndarray:
    """The lengths of the runs that are left when only the rows in the mask `keep` stay."""
    return lengths_of(_opens_run(lengths, keep)[keep])


def _opens_run(lengths: np.ndarray, keep: np.ndarray) -> np.ndarray:
    starts = np.cumsum(lengths) - lengths
    opens_run = keep & ~np.roll(keep, 1)
    opens_run[starts] = keep[starts]
    return opens_run


def lengths_of(opens_run: np.ndarray) -> np.ndarray:
    """Run lengths, from a mask of the rows that open a run."""
    return np.diff(np.flatnonzero(opens_run), append=len(opens_run))


def cut(lengths: np.ndarray, longest: int) -> np.ndarray:
    """The lengths of the same runs once cut into pieces of at most `longest` samples."""
    counts = -(-lengths // longest)
    pieces = np.full(counts.sum(), longest)
    pieces[np.cumsum(counts) - 1] = lengths - (counts - 1) * longest
    return pieces
