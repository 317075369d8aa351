"""Edge detection (Hart, 1985) as a sub-model.

NILMTK's Hart85 class does not run on current numpy and pandas. This finds the same edges, pairs
and clusters, and differs in one way: a load cannot stay on when mains is too low to hold it.
"""

from collections.abc import Hashable
from typing import Any

import numpy as np
from pydantic import Field, PositiveFloat
from sklearn.cluster import MeanShift

from nilmtk_crf.dropouts import around_labels
from nilmtk_crf.host.metrics import OTHER_ON_WATTS
from nilmtk_crf.recording import Recording
from nilmtk_crf.rolling import rolling_min
from nilmtk_crf.support.params import Params, is_whole
from nilmtk_crf.support.quiet import quiet
from nilmtk_crf.support.saving import check_array
from nilmtk_crf.support.workers import stop_if_abandoned
from nilmtk_mc.submodels.edges import find_edges, pair_edges
from nilmtk_mc.submodels.interface import Recipe, SubModel

LEAST_SHARE = 0.75  # of a load's size: on less mains than that, it is off
EXPORT_MEMORY = 3600  # seconds for which an export shows what generation may be hiding

Edges = tuple[np.ndarray, np.ndarray]  # rows and watts


class EdgeParams(Params):
    """NILMTK's names and defaults."""

    buffer_size: int = Field(20, ge=2)
    """How many edges are kept while they wait for a partner."""
    noise_level: PositiveFloat = 70
    """The smallest step, in watts, that counts as an edge."""
    state_threshold: PositiveFloat = 15
    """The largest change between samples, in watts, within a steady state."""
    min_tolerance: PositiveFloat = 100
    """By how many watts the two edges of a pair may differ."""
    percent_tolerance: PositiveFloat = 0.035
    """The same for large edges, as a share of their size."""
    large_transition: PositiveFloat = 1000
    """The watts from which an edge is large."""


class EdgeDetection(SubModel):
    PARAMS = EdgeParams

    def __init__(self, recipe: Recipe, appliance: Hashable, seed: int) -> None:
        super().__init__(recipe, appliance, seed)
        self._params = self.options(recipe)
        self._centroids = np.zeros(0)  # the step sizes of the loads found in mains
        self._match: int | None = None  # the load that is most like the appliance

    def fit(self, mains: Recording, watts: np.ndarray, parent: SubModel | None) -> None:
        if np.nanmax(watts) < OTHER_ON_WATTS:
            return
        mains, watts = around_labels(mains, watts)
        edges = [self._edges(mains.mains[run]) for run in mains.runs()]
        pairs = np.concatenate([self._pairs(steps) for _, steps in edges])
        if not len(pairs):
            return
        self._centroids = _step_sizes(pairs)
        loads = range(len(self._centroids))
        errors = [np.nanmean((self._load(load, edges, mains) - watts) ** 2) for load in loads]
        self._match = int(np.argmin(errors))

    def predict(self, mains: Recording, unbiased: bool) -> np.ndarray:
        if self._match is None:
            return np.zeros(len(mains), np.float32)
        edges = [self._edges(mains.mains[run]) for run in mains.runs()]
        return self._load(self._match, edges, mains)

    def _edges(self, watts: np.ndarray) -> Edges:
        stop_if_abandoned()
        thresholds = (float(self._params[key]) for key in ("state_threshold", "noise_level"))
        return find_edges(np.ascontiguousarray(watts), *thresholds)

    def _pairs(self, steps: np.ndarray) -> np.ndarray:
        keys = ("min_tolerance", "percent_tolerance", "large_transition")
        size = min(self._params["buffer_size"], len(steps) + 2)
        return pair_edges(steps, int(size), *(float(self._params[key]) for key in keys))

    def _load(self, load: int, edges: list[Edges], mains: Recording) -> np.ndarray:
        """A load's watts. Each edge belongs to the load that is nearest in size."""
        watts, size = np.zeros(len(mains), np.float32), int(self._centroids[load])
        room = _room(mains)
        for run, (rows, steps) in zip(mains.runs(), edges, strict=True):
            own = np.abs(np.abs(steps)[:, None] - self._centroids).argmin(axis=1) == load
            watts[run] = _draw(size, (rows[own], steps[own]), room[run])
        return watts

    def export(self) -> Any:
        return {"centroids": self._centroids, "match": self._match}

    def restore(self, tree: Any) -> None:
        self._centroids, self._match = tree["centroids"], tree["match"]
        check_array(self._centroids, "the step sizes", (None,), np.float64, np.float32)
        if not (
            self._match is None or (is_whole(self._match, 0) and self._match < len(self._centroids))
        ):
            raise ValueError("the appliance matches none of the step sizes.")


def _step_sizes(pairs: np.ndarray) -> np.ndarray:
    clusters = MeanShift(bandwidth=bandwidth_of(pairs) or None, bin_seeding=True)
    try:
        with quiet():
            return clusters.fit(pairs[:, None]).cluster_centers_.ravel()
    except ValueError:  # without noise, mean shift's bandwidth is below its own rounding error
        return np.unique(pairs.round())


def bandwidth_of(sizes: np.ndarray) -> float:
    """scikit-learn's `estimate_bandwidth`, without its square growth.

    That is the mean distance within which a size has 30% of all. Once sorted, they are adjacent.
    """
    sizes, count = np.sort(sizes), max(int(0.3 * len(sizes)), 1)
    lows, highs = sizes[: len(sizes) - count + 1], sizes[count - 1 :]
    centred = np.searchsorted((lows + highs) / 2, sizes)
    near = np.clip([centred - 1, centred], 0, len(lows) - 1)
    return float(np.maximum(sizes - lows[near], highs[near] - sizes).min(axis=0).mean())


def _room(mains: Recording) -> np.ndarray:
    """The watts that loads may draw: mains, and whatever the home has lately exported."""
    power = np.ascontiguousarray(mains.mains)
    lowest = rolling_min(power, mains.lengths, round(EXPORT_MEMORY / mains.period), 0)
    return power - np.minimum(lowest, 0) * mains.generating()


def _draw(size: int, edges: Edges, power: np.ndarray) -> np.ndarray:
    """A load's watts in one run. As in NILMTK, it draws from the sample after its rising edge."""
    rows, steps = edges
    has_room = power >= LEAST_SHARE * size
    # A falling edge is lost when another load switches with it, and the load would stay on.
    room_ends = np.flatnonzero(has_room[:-1] & ~has_room[1:]) + 1
    last_rise = _latest(rows[steps > 0], len(power))
    last_fall = _latest(np.concatenate([rows[steps < 0], room_ends]), len(power))
    switched_on = last_rise > last_fall
    drawing = has_room & switched_on & np.insert(switched_on[:-1], 0, False)
    return np.where(drawing, np.minimum(power, size), 0)


def _latest(rows: np.ndarray, length: int) -> np.ndarray:
    """For each row of a run, the latest of `rows` up to it, or -1."""
    marks = np.full(length, -1)
    marks[rows] = rows
    return np.maximum.accumulate(marks)
