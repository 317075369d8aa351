"""One appliance's fitted CRF: features to state scores, to probabilities, to watts."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from nilmtk_crf.boosted.features import Features
from nilmtk_crf.boosted.forest import Forest
from nilmtk_crf.lattice import forward_backward, viterbi
from nilmtk_crf.states import States

# A state that draws more than the whole house is all but impossible. Without this penalty a
# rare state can stick for days. It is not infinite, since the two meters can disagree.
OVERDRAW_PENALTY = 4.0


@dataclass(frozen=True)
class ApplianceCRF:
    states: States
    prior: np.ndarray  # (states,) scores before the trees'
    transitions: np.ndarray  # (states, states)
    typical_watts: float  # of the load that marks the appliance out
    most_watts: float
    score_trees: Forest | None = None  # None if only one state was ever seen
    watt_trees: Forest | None = None  # correct the watts within a state

    def columns(self, features: Features) -> list[np.ndarray]:
        return features.common + features.near(self.typical_watts)

    def base_scores(self, power: np.ndarray) -> np.ndarray:
        overdraws = 0.8 * self.floors > np.maximum(power, 0)[:, None] + 20
        return self.prior - np.float32(OVERDRAW_PENALTY) * overdraws

    @property
    def floors(self) -> np.ndarray:
        return np.insert(self.states.bounds, 0, 0)

    def best_states(self, features: Features, lengths: np.ndarray) -> np.ndarray:
        return viterbi(self._scores(np.array(self.columns(features))), self.transitions, lengths)

    def probabilities(self, features: Features, lengths: np.ndarray) -> np.ndarray:
        scores = self._scores(np.array(self.columns(features)))
        return forward_backward(scores, self.transitions, lengths)[0]

    def watts(self, features: Features, lengths: np.ndarray, estimate: str) -> np.ndarray:
        table = np.array(self.columns(features))
        chances = forward_backward(self._scores(table), self.transitions, lengths)[0]
        if estimate == "mean":
            return chances @ self.states.means
        median = (chances.cumsum(axis=1)[:, :-1] < 0.5).sum(axis=1)
        watts = self.states.levels[median]
        if self.watt_trees:
            on = np.flatnonzero(median)
            guess, extra = path_features(self, features.power, lengths, median, on)
            correction = self.watt_trees.predict(np.concatenate([extra, table.take(on, axis=1)]))
            watts[on] = np.maximum(guess + correction[:, 0], 0)
        return watts

    def _scores(self, table: np.ndarray) -> np.ndarray:
        scores = self.base_scores(table[0])
        return scores + self.score_trees.predict(table) if self.score_trees else scores

    def export(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def restore(cls, tree: dict[str, Any]) -> "ApplianceCRF":
        fields: dict[str, Any] = dict(tree, states=States(**tree["states"]))
        for key in ("score_trees", "watt_trees"):
            fields[key] = tree[key] and Forest(**tree[key])
        return cls(**fields)


def path_features(
    model: ApplianceCRF, power: np.ndarray, lengths: np.ndarray, path: np.ndarray, on: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For the rows `on` of a state path: a first guess at their watts, and (features, rows).

    The guess is how far mains stands above its value when the appliance was last, and next, off.
    """
    ends = np.cumsum(lengths)
    run = np.searchsorted(ends, on, side="right")
    first, last = (ends - lengths)[run], ends[run] - 1
    off = np.concatenate([[-1], np.flatnonzero(path == 0), [len(path)]])
    position = np.searchsorted(off, on)
    levels, state = model.states.levels, path[on]
    rises, columns = [], []
    for side, edge in ((-1, off[position - 1]), (1, off[position])):
        edge, neighbour = edge.clip(first, last), (on + side).clip(first, last)
        rises.append(power[on] - power[edge] + levels[path[edge]])
        beside = levels[path[neighbour]]
        columns += [np.abs(edge - on), beside, power[on] - power[neighbour] + beside]
    middle = np.median([*rises, levels[state]], axis=0)
    guess = middle.clip(
        model.floors[state], np.append(model.states.bounds, model.most_watts)[state]
    )
    return guess, np.array([levels[state], middle, *rises, *columns], np.float32)
