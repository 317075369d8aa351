"""Joint labels: one for each combination of appliance states that occurs in training."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np

from nilmtk_crf.paper.quantisers import AMPDS2_BOUNDS, makonin_bounds, peak_bounds
from nilmtk_crf.states import MAX_STATES, States, are_bounds
from nilmtk_crf.support.params import must_be

QUANTISERS = {"peaks": peak_bounds, "makonin": makonin_bounds}


def _is_rule(rule: Any) -> bool:
    return rule in QUANTISERS | AMPDS2_BOUNDS if isinstance(rule, str) else are_bounds(rule)


def _are_rules(value: Any) -> bool:
    if isinstance(value, Mapping):
        return all(map(_is_rule, value.values()))
    return isinstance(value, str) and value in QUANTISERS


_RULES = must_be(
    f"one of {list(QUANTISERS)}, or a dict from appliance to one of those, to a rising list of "
    f"fewer than {MAX_STATES} watt values, or to a meter of {list(AMPDS2_BOUNDS)}",
    _are_rules,
    QUANTISERS,
)
StateRules = Annotated[Any, _RULES]


@dataclass(frozen=True)
class JointLabels:
    states: list[States]  # of each appliance
    table: np.ndarray  # (labels, appliances) each label's state of each appliance

    @classmethod
    def learn(
        cls, watts: np.ndarray, appliances: Sequence[Hashable], rules: Any
    ) -> tuple[Self, np.ndarray]:
        """The labels, and each sample's label. `rules` is the `states` parameter."""
        states = []
        labels = np.zeros(len(watts), np.int64)
        table = np.zeros((1, 0), np.uint8)
        for name, column in zip(appliances, watts.T, strict=True):
            rule = rules.get(name) if isinstance(rules, Mapping) else rules
            column = np.ascontiguousarray(column)
            own = States.measure(column, _bounds(column, "peaks" if rule is None else rule))
            # Renumbering after each appliance keeps the codes small, however many there are.
            codes = labels * len(own) + own.label(column)
            seen = np.bincount(codes) > 0
            labels = (np.cumsum(seen) - 1)[codes]
            earlier, latest = np.divmod(np.flatnonzero(seen), len(own))
            table = np.column_stack([table[earlier], latest.astype(np.uint8)])
            states.append(own)
        return cls(states, table), labels

    def __len__(self) -> int:
        return len(self.table)

    def watts(self, mean: bool = False) -> np.ndarray:
        """Each label's median or mean watts of each appliance, (labels, appliances)."""
        by_state = [own.means if mean else own.levels for own in self.states]
        return np.column_stack([watts[self.table[:, i]] for i, watts in enumerate(by_state)])


def _bounds(watts: np.ndarray, rule: Any) -> Sequence[float]:
    if not isinstance(rule, str):
        return rule
    return QUANTISERS[rule](watts) if rule in QUANTISERS else AMPDS2_BOUNDS[rule]
