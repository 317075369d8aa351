"""One appliance's fitted CRF: features to state scores, to probabilities, to watts."""

from dataclasses import asdict, dataclass, replace
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from nilmtk_crf.boosted import migration
from nilmtk_crf.boosted.features import PULSES, Features, feature_names
from nilmtk_crf.boosted.forest import Forest, Table
from nilmtk_crf.boosted.settling import add_scores
from nilmtk_crf.boosted.transitions import N_KINDS
from nilmtk_crf.lattice import forward_backward, viterbi
from nilmtk_crf.states import States
from nilmtk_crf.support.saving import check_array

# A state that draws more than the whole house is all but impossible. Without this penalty a
# rare state can stick for days. It is not infinite, since the two meters can disagree.
OVERDRAW_PENALTY = 4.0
OVERDRAW_SHARE, OVERDRAW_WATTS = 0.8, 20  # how far they may disagree without it
# The weights of the scores and of the transitions in probabilities. The trees already see each
# sample's neighbours, so the chain at full weight would count that evidence twice.
CALIBRATION = 0.85, 0.25
# Averaged chances are milder than either model's. The same chain would drop more short runs, and
# the same calibration would spread energy over hours in which nothing runs.
AVERAGED_STIFFNESS, AVERAGED_CALIBRATION = 0.4, (1.2, 0.2)


class Opinion(NamedTuple):
    """Another model's view of an appliance with the same states. Arrays are (samples, states)."""

    scores: np.ndarray
    watts: np.ndarray | None


@dataclass(frozen=True)
class ApplianceCRF:
    states: States
    prior: np.ndarray  # (states,) scores before the trees'
    transitions: np.ndarray  # (kinds of step, states, states)
    typical_watts: tuple[float, float]  # of the load that marks it out: least and most of any home
    features: list[str]  # the names of the trees' inputs
    stiffness: float = 1  # multiplies the transitions when one state is picked for each sample
    calibration: tuple[float, float] = CALIBRATION
    score_trees: Forest | None = None  # None if only one state was ever seen
    watt_trees: Forest | None = None  # correct the watts within a state
    checks: tuple[int, ...] = ()  # rounds after which samples whose state is plain skip the rest

    def columns(self, features: Features) -> list[np.ndarray]:
        """The trees' inputs. Most are shared with other appliances, and none is copied."""
        known = features.common | features.near(*self.typical_watts)
        return [known[name] for name in self.features]

    def base_scores(self, ceiling: np.ndarray) -> np.ndarray:
        floors = np.insert(self.states.bounds, 0, 0)
        overdraws = OVERDRAW_SHARE * floors[:, None] > np.maximum(ceiling, 0) + OVERDRAW_WATTS
        return np.column_stack(self.prior[:, None] - np.float32(OVERDRAW_PENALTY) * overdraws)

    def for_averaging(self) -> ApplianceCRF:
        """The same trees, to be read with a second opinion."""
        stiffness = AVERAGED_STIFFNESS * self.stiffness
        return replace(self, stiffness=stiffness, calibration=AVERAGED_CALIBRATION)

    def read(self, features: Features, second: Opinion | None = None) -> Evidence:
        columns, scores = self.columns(features), self.base_scores(features.ceiling)
        if self.score_trees:
            add_scores(self.score_trees, self.checks, columns, scores)
        if second:
            # A mean of chances, not of scores: a model that is sure and wrong then has no veto.
            with np.errstate(divide="ignore"):
                scores = np.log((_chances(scores) + _chances(second.scores)) / 2)
        second_watts = second.watts if second else None
        return Evidence(columns, scores, features.lengths, features.step_kinds, second_watts)

    def probabilities(self, evidence: Evidence) -> np.ndarray:
        of_scores, of_transitions = self.calibration
        tempered = replace(evidence, scores=np.float32(of_scores) * evidence.scores)
        return tempered.probabilities(of_transitions * self.transitions)

    def best_states(self, evidence: Evidence) -> np.ndarray:
        stiff = self.stiffness * self.transitions
        return viterbi(evidence.scores, stiff, evidence.lengths, evidence.step_kinds)

    def watts(self, evidence: Evidence, estimate: str) -> np.ndarray:
        if estimate == "mean":
            means = self.states.means
            if evidence.second_watts is not None:
                means = (means + np.maximum(evidence.second_watts, 0)) / 2
                means[:, 0] = self.states.means[0]
            return (self.probabilities(evidence) * means).sum(axis=1)
        chances = evidence.probabilities(self.stiffness * self.transitions)
        up_to = np.array([*accumulate(chances.T)])  # cumsum is slow along a short axis
        return self.watts_in((up_to[:-1] < 0.5).sum(axis=0), evidence)

    def watts_in(self, states: np.ndarray, evidence: Evidence) -> np.ndarray:
        """Each sample's watts, given its state."""
        watts, on = self.states.levels[states], np.flatnonzero(states)
        if self.watt_trees:
            watts[on] += self.watt_trees.predict(self.watt_table(watts, evidence.columns), on)[:, 0]
        if evidence.second_watts is not None:
            watts[on] = (watts[on] + evidence.second_watts[on, states[on]]) / 2
        return np.maximum(watts, 0)

    def watt_table(self, levels: np.ndarray, table: Table) -> list[np.ndarray]:
        """`table`, (features, rows), with each row's level and how far the pulses are from it."""
        pulses = [number for number, name in enumerate(self.features) if name in PULSES]
        return [levels, *(table[number] - levels for number in pulses), *table]

    def export(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def restore(cls, tree: dict[str, Any], n_extra_signals: int) -> ApplianceCRF:
        fields = dict(migration.current(tree, n_extra_signals))
        fields["states"] = States(**tree["states"])
        for key in ("score_trees", "watt_trees"):
            fields[key] = tree[key] and Forest(**tree[key])
        model = cls(**fields)
        model._check(1 + n_extra_signals)
        return model

    def _check(self, n_signals: int) -> None:
        n = len(self.states)
        check_array(self.states.bounds, "the states' bounds", (n - 1,), np.float32)
        check_array(self.states.levels, "the states' levels", (n,), np.float32)
        check_array(self.states.means, "the states' means", (n,), np.float32)
        check_array(np.exp(self.prior), "the prior", (n,), np.float32)
        check_array(self.transitions, "the transitions", (N_KINDS, n, n), np.float64)
        settings = np.array([*self.typical_watts, self.stiffness, *self.calibration], float)
        check_array(settings, "the decoding's settings", (5,), np.float64)
        if unknown := set(self.features) - set(feature_names(n_signals)):
            raise ValueError(f"there are no features named {sorted(unknown)}.")
        if self.score_trees:
            self.score_trees.check_features(len(self.features))
            edges = np.array([0, *self.checks, self.score_trees.n_rounds])
            if edges.dtype.kind != "i" or (np.diff(edges) <= 0).any():
                raise ValueError(f"the trees cannot be checked after rounds {self.checks}.")
        if self.watt_trees:
            no_rows = np.empty((len(self.features), 0))
            self.watt_trees.check_features(len(self.watt_table(no_rows[0], no_rows)))


@dataclass(frozen=True)
class Evidence:
    """What one appliance's trees make of a recording."""

    columns: list[np.ndarray]  # the trees' inputs
    scores: np.ndarray  # (samples, states)
    lengths: np.ndarray
    step_kinds: np.ndarray
    second_watts: np.ndarray | None  # (samples, states) by a second opinion

    def probabilities(self, transitions: np.ndarray) -> np.ndarray:
        return forward_backward(self.scores, transitions, self.lengths, self.step_kinds)[0]


def _chances(scores: np.ndarray) -> np.ndarray:
    by_state = np.ascontiguousarray(scores.T)  # numpy is slow along a short last axis
    chances = np.exp(by_state - by_state.max(axis=0))
    return np.ascontiguousarray((chances / chances.sum(axis=0)).T)
