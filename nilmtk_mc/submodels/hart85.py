"""Edge detection (Hart, 1985) as a sub-model.

NILMTK's Hart85 class does not run on current numpy and pandas, but its parts do. Edges, pairs
and clusters come from those parts; what the class does around them is done here.
"""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from nilmtk.disaggregate.hart_85 import PairBuffer
from nilmtk.feature_detectors.cluster import hart85_means_shift_cluster
from nilmtk.feature_detectors.steady_states import find_steady_states

from nilmtk_crf.host import frames
from nilmtk_crf.host.metrics import OTHER_ON_WATTS
from nilmtk_crf.host.params import positive, read_params, whole
from nilmtk_crf.host.quiet import quiet, seeded
from nilmtk_crf.recording import Recording
from nilmtk_crf.workers import stop_if_abandoned
from nilmtk_mc.submodels.base import Recipe, SubModel

# NILMTK's names and defaults.
PARAMS = {
    "buffer_size": whole(20, least=2),
    "noise_level": positive(70),
    "state_threshold": positive(15),
    "min_tolerance": positive(100),
    "percent_tolerance": positive(0.035),
    "large_transition": positive(1000),
}

Edges = tuple[np.ndarray, np.ndarray]  # rows and watts


class EdgeDetection(SubModel):
    _centroids = np.zeros(0)  # the step sizes of the loads found in mains
    _match: int | None = None  # the load that is most like the appliance

    def __init__(self, recipe: Recipe, appliance: Hashable, seed: int) -> None:
        super().__init__(recipe, appliance, seed)
        self.params = read_params(recipe.params, PARAMS, "The sub-model 'hart85'")

    def fit(self, mains: Recording, watts: np.ndarray, parent: SubModel | None) -> None:
        if watts.max() < OTHER_ON_WATTS:
            return
        edges = [self._edges(mains.mains[run]) for run in mains.runs()]
        pairs = [pair for _, steps in edges for pair in self._pairs(steps)]
        if not pairs:
            return
        with quiet():
            clusters = hart85_means_shift_cluster(pd.concat(pairs), [frames.ACTIVE])
        self._centroids = clusters.to_numpy().ravel()
        loads = range(len(self._centroids))
        errors = [np.square(self._load(load, edges, mains) - watts).mean() for load in loads]
        self._match = int(np.argmin(errors))

    def predict(self, mains: Recording, unbiased: bool) -> np.ndarray:
        if self._match is None:
            return np.zeros(len(mains), np.float32)
        edges = [self._edges(mains.mains[run]) for run in mains.runs()]
        return self._load(self._match, edges, mains)

    def _edges(self, watts: np.ndarray) -> Edges:
        stop_if_abandoned()
        thresholds = {key: self.params[key] for key in ("state_threshold", "noise_level")}
        try:
            # `seeded` makes threads take turns. Side by side they fight over the GIL, and lose.
            with quiet(), seeded(self.seed):
                _, steps = find_steady_states(pd.DataFrame(watts), **thresholds)
        except IndexError:  # how NILMTK says that there is no edge
            steps = pd.DataFrame()
        return steps.index.to_numpy(int), steps.to_numpy().ravel()

    def _pairs(self, steps: np.ndarray) -> list[pd.DataFrame]:
        keys = ("buffer_size", "min_tolerance", "percent_tolerance", "large_transition")
        buffer = PairBuffer(
            [frames.ACTIVE], num_measurements=2, **{k: self.params[k] for k in keys}
        )
        nothing, pairs = buffer.matched_pairs, []
        for step in enumerate(steps):
            if len(buffer.transition_list) == self.params["buffer_size"]:
                buffer.clean_buffer()
            buffer.add_transition(step)
            if buffer.pair_transitions():
                pairs.append(buffer.matched_pairs)
                buffer.matched_pairs = nothing  # it can only add to an empty table
        return pairs

    def _load(self, load: int, edges: list[Edges], mains: Recording) -> np.ndarray:
        """A load's watts. As in NILMTK, it draws from the sample after its rising edge."""
        on = np.zeros(len(mains), bool)
        for run, (rows, steps) in zip(mains.runs(), edges, strict=True):
            own = np.abs(np.abs(steps)[:, None] - self._centroids).argmin(axis=1) == load
            spans = np.diff(rows[own], prepend=0, append=run.stop - run.start)
            state = np.repeat(np.concatenate([[False], steps[own] > 0]), spans)
            on[run][1:] = state[1:] & state[:-1]
        return on * np.float32(int(self._centroids[load]))

    def export(self) -> Any:
        return {"centroids": self._centroids, "match": self._match}

    def restore(self, tree: Any) -> None:
        self._centroids, self._match = tree["centroids"], tree["match"]
