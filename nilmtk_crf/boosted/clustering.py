"""An appliance's states, found from its sub-meter."""

import numpy as np

from nilmtk_crf.composite.labels import OFF_MARGIN, standby

ON_STATES = 4
LEAST_RATIO = 1.4  # closer levels are one state, and the watt trees tell them apart
FEWEST_ON_SAMPLES = 3
SAMPLES_A_HOME = 1000


def find_bounds(*homes: np.ndarray) -> np.ndarray:
    """Off, then clusters of the square root of watts, which keeps motors apart from heaters.

    The machine of a briefly recorded home counts for as much as any other.
    """
    off = min(map(standby, homes)) + OFF_MARGIN
    running = [on for watts in homes if len(on := watts[watts > off])]
    if len(running) > 1:
        running = [np.quantile(on, np.linspace(0, 1, SAMPLES_A_HOME)) for on in running]
    roots = np.sort(np.sqrt(np.concatenate([np.empty(0, np.float32), *running])))
    if len(roots) < FEWEST_ON_SAMPLES:
        return np.empty(0, np.float32)
    by_count = np.quantile(roots, (np.arange(ON_STATES) + 0.5) / ON_STATES)
    by_range = np.linspace(roots[0], np.quantile(roots, 0.995), ON_STATES)
    _, centres = max((_k_means(roots, start) for start in (by_count, by_range)), key=lambda f: f[0])
    distinct = centres[1:] ** 2 > LEAST_RATIO * centres[:-1] ** 2
    return np.array([off, *_midpoints(centres)[distinct] ** 2], np.float32)


def _k_means(ordered: np.ndarray, centres: np.ndarray) -> tuple[float, np.ndarray]:
    """Lloyd's algorithm on sorted values: the sum of squares explained, and the centres."""
    sums = np.concatenate([[0], np.cumsum(ordered, dtype=np.float64)])
    for _ in range(30):
        edges = np.unique([0, *np.searchsorted(ordered, _midpoints(centres)), len(ordered)])
        centres = np.diff(sums[edges]) / np.diff(edges)
    return float(np.diff(edges) @ centres**2), centres


def _midpoints(centres: np.ndarray) -> np.ndarray:
    return (centres[1:] + centres[:-1]) / 2
