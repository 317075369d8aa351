"""One appliance's fitted CRF: features to state scores, to probabilities, to watts."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from nilmtk_crf.boosted.features import PULSES, Features
from nilmtk_crf.boosted.forest import Forest
from nilmtk_crf.lattice import forward_backward, viterbi
from nilmtk_crf.states import States

# A state that draws more than the whole house is all but impossible. Without this penalty a
# rare state can stick for days. It is not infinite, since the two meters can disagree.
OVERDRAW_PENALTY = 4.0
OVERDRAW_SHARE, OVERDRAW_WATTS = 0.8, 20  # how far they may disagree without it
# Picking one state per sample, a stiffer chain than the trained one raises fewer false alarms.
# It also drops doubtful runs whole, so probabilities and the mean come from the trained one.
STIFFNESS = 3.5


@dataclass(frozen=True)
class ApplianceCRF:
    states: States
    prior: np.ndarray  # (states,) scores before the trees'
    transitions: np.ndarray  # (kinds of step, states, states)
    typical_watts: float  # of the load that marks the appliance out
    score_trees: Forest | None = None  # None if only one state was ever seen
    watt_trees: Forest | None = None  # correct the watts within a state

    def columns(self, features: Features) -> list[np.ndarray]:
        return features.common + features.near(self.typical_watts)

    def base_scores(self, power: np.ndarray) -> np.ndarray:
        floors = np.insert(self.states.bounds, 0, 0)
        overdraws = OVERDRAW_SHARE * floors > np.maximum(power, 0)[:, None] + OVERDRAW_WATTS
        return self.prior - np.float32(OVERDRAW_PENALTY) * overdraws

    def scores(self, features: Features) -> np.ndarray:
        """The state scores, (samples, states)."""
        scores = self.base_scores(features.power)
        if self.score_trees:
            scores += self.score_trees.predict(np.array(self.columns(features)))
        return scores

    def probabilities(self, features: Features, scores: np.ndarray) -> np.ndarray:
        return forward_backward(scores, self.transitions, features.lengths, features.step_kinds)[0]

    def best_states(self, features: Features, scores: np.ndarray) -> np.ndarray:
        return viterbi(scores, STIFFNESS * self.transitions, features.lengths, features.step_kinds)

    def watts(self, features: Features, scores: np.ndarray, estimate: str) -> np.ndarray:
        if estimate == "mean":
            return (self.probabilities(features, scores) * self.states.means).sum(axis=1)
        stiff = replace(self, transitions=STIFFNESS * self.transitions)
        median = (stiff.probabilities(features, scores).cumsum(axis=1)[:, :-1] < 0.5).sum(axis=1)
        watts = self.states.levels[median]
        if self.watt_trees:
            on = np.flatnonzero(median)
            table = np.array([column[on] for column in self.columns(features)])
            watts[on] += self.watt_trees.predict(watt_features(watts[on], table))[:, 0]
        return np.maximum(watts, 0)

    def export(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def restore(cls, tree: dict[str, Any]) -> "ApplianceCRF":
        fields: dict[str, Any] = dict(tree, states=States(**tree["states"]))
        for key in ("score_trees", "watt_trees"):
            fields[key] = tree[key] and Forest(**tree[key])
        return cls(**fields)


def watt_features(levels: np.ndarray, table: np.ndarray) -> np.ndarray:
    """`table`, (features, rows), with each row's level and how far mains' pulses are from it."""
    return np.vstack([levels, table[PULSES] - levels, table])
