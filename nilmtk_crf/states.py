"""An appliance's states: ranges of watts, each with the level that stands for it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nilmtk_crf.support.params import is_number

MAX_STATES = 32


@dataclass(frozen=True)
class States:
    bounds: np.ndarray  # (states - 1,) the highest watts of each state but the last
    levels: np.ndarray  # (states,) median watts
    means: np.ndarray  # (states,) mean watts

    @classmethod
    def measure(cls, watts: np.ndarray, bounds: ArrayLike) -> States:
        """The states with these bounds. One that never occurs takes its lower bound as level."""
        bounds = np.asarray(bounds, np.float32)
        labels = np.searchsorted(bounds, watts)
        floors = np.concatenate([[0], np.nextafter(bounds, np.float32(np.inf))])
        members = [watts[labels == state] for state in range(len(floors))]
        members = [w if len(w) else floors[[state]] for state, w in enumerate(members)]
        levels = np.array([np.median(w) for w in members], np.float32)
        means = np.array([w.mean(dtype=np.float64) for w in members], np.float32)
        return cls(bounds, levels, means)

    def __len__(self) -> int:
        return len(self.levels)

    def label(self, watts: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.bounds, watts).astype(np.uint8)


def are_bounds(value: Any) -> bool:
    """Whether a user's value is a rising list of watts."""
    if not isinstance(value, list | tuple | np.ndarray) or len(value) >= MAX_STATES:
        return False
    return all(is_number(watts) and watts >= 0 for watts in value) and all(np.diff(value) > 0)
