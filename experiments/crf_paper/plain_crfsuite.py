"""The paper's CRF on REDD, written the plain way: strings into sklearn-crfsuite.

It shares no code with the preset, so it serves as the yardstick for speed and as a check.
"""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from sklearn_crfsuite import CRF

SEQUENCE_LENGTH = 20
REACH = 8
MIN_COUNT = 3
C = 1.5


class PlainCRFsuite:
    """Takes tables with "mains" and a column for each appliance in `states`."""

    def __init__(self, states: Mapping[str, Sequence[float]], max_iterations: int = 100) -> None:
        self.states = states
        self.crf = CRF(
            c1=0,
            c2=1 / (2 * C),
            min_freq=0,
            all_possible_states=True,
            all_possible_transitions=True,
            max_iterations=max_iterations,
        )

    def fit(self, table: pd.DataFrame) -> None:
        states = {name: np.searchsorted(self.states[name], table[name]) for name in self.states}
        self.levels = {name: table[name].groupby(states[name]).median() for name in states}
        labels = [" ".join(map(str, row)) for row in np.column_stack([*states.values()]).tolist()]
        sequences = _sequences(table)
        strings = _strings(table, sequences)
        counts = Counter(s for sequence in strings for sample in sequence for s in sample)
        for sequence in strings:
            sequence[:] = [[s for s in sample if counts[s] >= MIN_COUNT] for sample in sequence]
        del counts
        self.crf.fit(strings, [labels[rows] for rows in sequences])
        self.objective = self.crf.training_log_.last_iteration["loss"]
        self.n_weights = self.crf.training_log_.featgen_num_features

    def predict(self, table: pd.DataFrame) -> pd.DataFrame:
        paths = map(self.crf.predict_single, _strings(table, _sequences(table)))
        states = np.array([label.split() for path in paths for label in path], int)
        watts = {
            name: levels[own].to_numpy()
            for (name, levels), own in zip(self.levels.items(), states.T, strict=True)
        }
        return pd.DataFrame(watts, table.index)


def _sequences(table: pd.DataFrame) -> list[slice]:
    steps = np.diff(table.index.asi8)
    ends = [*np.flatnonzero(steps > steps.min()) + 1, len(table)]
    return [
        slice(start, min(start + SEQUENCE_LENGTH, end))
        for first, end in zip([0, *ends], ends, strict=False)
        for start in range(first, end, SEQUENCE_LENGTH)
    ]


def _strings(table: pd.DataFrame, sequences: list[slice]) -> list[list[list[str]]]:
    readings = [str(round(watts)) for watts in table["mains"].tolist()]
    placeholders = [f"B{offset}" for offset in range(-REACH, 0)]
    return [
        [
            ["/".join(padded[t - reach : t + 1]) for reach in range(REACH + 1)]
            for t in range(REACH, len(padded))
        ]
        for padded in (placeholders + readings[rows] for rows in sequences)
    ]
