"""Mains readings as arrays, cut into gap-free runs. This is what every model sees."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import tzinfo

import numpy as np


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

    def without(self, watts: np.ndarray) -> "Recording":
        """The residual once `watts` is taken off mains. Extra signals pass unchanged."""
        signals = self.signals.copy()
        signals[:, 0] = np.maximum(self.mains - watts, 0)
        return replace(self, signals=signals)

    def select(self, keep: np.ndarray) -> "Recording":
        """The rows where the mask `keep` is true. Rows left out become gaps."""
        opens_run = keep & ~np.roll(keep, 1)
        opens_run[self.starts] = keep[self.starts]
        first_rows = np.flatnonzero(opens_run)
        run = np.searchsorted(self.starts, first_rows, side="right") - 1
        delays = (first_rows - self.starts[run]) * round(self.period * 1e9)
        return replace(
            self,
            signals=self.signals[keep],
            lengths=lengths_of(opens_run[keep]),
            start_times=self.start_times[run] + delays,
            buildings=self.buildings[run],
        )


def lengths_of(opens_run: np.ndarray) -> np.ndarray:
    """Run lengths, from a mask of the rows that open a run."""
    return np.diff(np.flatnonzero(opens_run), append=len(opens_run))


def cut(lengths: np.ndarray, longest: int) -> np.ndarray:
    """The lengths of the same runs once cut into pieces of at most `longest` samples."""
    counts = -(-lengths // longest)
    pieces = np.full(counts.sum(), longest)
    pieces[np.cumsum(counts) - 1] = lengths - (counts - 1) * longest
    return pieces
