"""One chain over the joint states of all appliances, scored by exact mains readings."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from nilmtk_crf.lattice import forward_backward, viterbi
from nilmtk_crf.paper import crfsuite, iis, lbfgs
from nilmtk_crf.paper.labels import JointLabels, StateRules
from nilmtk_crf.paper.likelihood import Problem, blocks, state_scores, transitions_of
from nilmtk_crf.paper.stopping import Stopping
from nilmtk_crf.paper.stored import check_stored
from nilmtk_crf.paper.templates import (
    LARGEST_READING,
    MAX_OFFSET,
    MAX_TEMPLATES,
    TABLE_1,
    Vocabulary,
    are_templates,
)
from nilmtk_crf.recording import Recording, cut, kept_lengths
from nilmtk_crf.states import States
from nilmtk_crf.support.blas import one_blas_thread
from nilmtk_crf.support.params import Params, must_be, one_of
from nilmtk_crf.support.workers import Workers

TRAINERS = {"lbfgs": lbfgs, "iis": iis, "crfsuite": crfsuite}
MAX_LABELS = 500  # an iteration takes time in proportion to their square
MAX_TRAINING_BYTES = 4 * 10**9
FAST_PERIOD = 30  # seconds; faster data is treated as the paper treats REDD, the rest as AMPds2
STEPS_PER_UNIT = {"current": 10}  # tenths of an amp; the other signals are rounded to units

Decoder = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]

TEMPLATES = must_be(
    f"1, 2, 3, or up to {MAX_TEMPLATES} different lists of offsets from -{MAX_OFFSET} "
    f"to {MAX_OFFSET}, such as [[0], [-1, 0]]",
    are_templates,
)


class PaperParams(Params):
    states: StateRules | None = None
    """How each appliance's watts are cut into states: `"peaks"`, which is the default,
    `"makonin"`, or a dict by appliance. A dict's values are one of those two, a list of the
    highest watts of each state but the last, or a meter of the paper's Table 2, such as `"HPE"`."""
    templates: Annotated[Any, TEMPLATES] | None = None
    """Which readings make up the features. A number is a column of the paper's Table 1: 1 reaches
    back eight readings, 2 two and 3 five. Or give your own lists of offsets. By default 3 with an
    extra signal, else 1 at periods under 30 s, else 2."""
    sequence_length: PositiveInt | None = None
    """Samples in a sequence. By default 20 at periods under 30 s, else 10."""
    C: PositiveFloat = 1.5
    """The inverse strength of the penalty on the weights: larger is weaker."""
    min_count: PositiveInt = 3
    """How often a feature must occur in training to be kept."""
    trainer: Annotated[str, one_of(*TRAINERS)] = "lbfgs"
    """`"lbfgs"`, `"iis"`, or `"crfsuite"`, which needs the extra `crfsuite`."""
    max_iterations: PositiveInt | None = None
    """By default 30 for `"lbfgs"`, 1,000 for `"iis"` and 100 for `"crfsuite"`."""
    tolerance: PositiveFloat = 1e-4
    """Training ends when three iterations in a row gain less than this share of the objective."""


@dataclass(frozen=True)
class JointChain:
    labels: JointLabels
    vocabulary: Vocabulary
    weights: np.ndarray  # (features + labels, labels), laid out as in `likelihood`
    sequence_length: int
    steps_per_unit: list[int]  # of each signal
    objectives: list[float]  # after each iteration of training

    @classmethod
    def fit(
        cls,
        mains: Recording,
        watts: np.ndarray,
        appliances: Sequence[Hashable],
        params: Mapping[str, Any],
        workers: Workers,
    ) -> Self:
        labelled = ~np.isnan(watts).any(axis=1)
        labels, truth = JointLabels.learn(watts[labelled], appliances, params["states"])
        _check_labels(labels)
        length = int(params["sequence_length"] or (20 if mains.period < FAST_PERIOD else 10))
        steps = [STEPS_PER_UNIT.get(name, 1) for name in ("power", *params["extra_signals"])]
        lengths = _segments(mains, length)
        used = np.logical_or.reduceat(labelled, np.cumsum(lengths) - lengths)
        rows = np.repeat(used, lengths)
        readings, lengths, labelled = _readings(mains, steps)[rows], lengths[used], labelled[rows]
        templates = _templates(params["templates"], mains)
        vocabulary = Vocabulary.learn(readings, lengths, templates, params["min_count"])
        trainer = TRAINERS[params["trainer"]]
        _check_weights(len(vocabulary), len(labels), trainer.BYTES_PER_WEIGHT)

        # A row without a label is left out only now, so that its reading is in later features.
        features = vocabulary.features(readings, lengths)[labelled]
        lengths = kept_lengths(lengths, labelled)
        problem = Problem(
            features, truth, lengths, len(vocabulary), len(labels), float(params["C"])
        )
        stopping = Stopping(params["max_iterations"] or trainer.MAX_ITERATIONS, params["tolerance"])
        with one_blas_thread():
            weights, objectives = trainer.train(problem, stopping, workers)
        return cls(labels, vocabulary, weights.astype(np.float32), length, steps, objectives)

    def watts(self, mains: Recording, estimate: str, workers: Workers) -> np.ndarray:
        if estimate == "mean":
            return self._expected(mains, self.labels.watts(mean=True), workers)
        return self.labels.watts()[self._decode(mains, viterbi, workers)]

    def best_states(self, mains: Recording, workers: Workers) -> np.ndarray:
        return self.labels.table[self._decode(mains, viterbi, workers)]

    def probabilities(self, mains: Recording, workers: Workers) -> list[np.ndarray]:
        sizes = [len(states) for states in self.labels.states]
        holds = [np.eye(size)[own] for size, own in zip(sizes, self.labels.table.T, strict=True)]
        shares = self._expected(mains, np.hstack(holds).astype(np.float32), workers)
        return np.split(np.minimum(shares, 1), np.cumsum(sizes)[:-1], axis=1)

    @classmethod
    def restore(cls, tree: Any) -> Self:
        states = [States(**own) for own in tree["labels"]["states"]]
        labels = JointLabels(states, tree["labels"]["table"])
        vocabulary = Vocabulary(**tree["vocabulary"])
        check_stored(labels, vocabulary, tree)
        return cls(**tree | {"labels": labels, "vocabulary": vocabulary})

    def _expected(self, mains: Recording, values: np.ndarray, workers: Workers) -> np.ndarray:
        """The posterior mean of `values`, (labels, columns), at each sample."""

        def mean(scores: np.ndarray, transitions: np.ndarray, lengths: np.ndarray) -> np.ndarray:
            with one_blas_thread():
                return forward_backward(scores, transitions, lengths)[0] @ values

        with one_blas_thread():
            return self._decode(mains, mean, workers)

    def _decode(self, mains: Recording, decoder: Decoder, workers: Workers) -> np.ndarray:
        def decode(features: np.ndarray, lengths: np.ndarray) -> np.ndarray:
            scores = state_scores(self.weights, features)
            return decoder(scores, transitions_of(self.weights), lengths)

        lengths = _segments(mains, self.sequence_length)
        features = self.vocabulary.features(_readings(mains, self.steps_per_unit), lengths)
        jobs = [(features[rows], own) for rows, own in blocks(lengths)]
        return np.concatenate(workers.map(decode, jobs))


def _readings(mains: Recording, steps_per_unit: list[int]) -> np.ndarray:
    scaled = np.rint(mains.signals * np.array(steps_per_unit, np.float64))
    return np.clip(scaled, -LARGEST_READING, LARGEST_READING).astype(np.int64)


def _segments(mains: Recording, length: int) -> np.ndarray:
    return cut(mains.lengths, min(length, len(mains)))


def _templates(given: Any, mains: Recording) -> Sequence[Sequence[int]]:
    if isinstance(given, list | tuple):
        return given
    suited = 3 if mains.signals.shape[1] > 1 else 1 if mains.period < FAST_PERIOD else 2
    return TABLE_1[given or suited]


def _check_labels(labels: JointLabels) -> None:
    if len(labels) > MAX_LABELS:
        raise ValueError(
            f"These {len(labels.states)} appliances occur in {len(labels):,} combinations of "
            f"states, and the paper preset takes at most {MAX_LABELS} joint labels. Use the "
            "default preset, which has one chain per appliance, or fewer appliances or 'states'."
        )


def _check_weights(n_features: int, n_labels: int, bytes_per_weight: int) -> None:
    n_weights = (n_features + n_labels) * n_labels
    if n_weights * bytes_per_weight > MAX_TRAINING_BYTES:
        raise ValueError(
            f"{n_features:,} features and {n_labels} joint labels make {n_weights:,} weights, "
            f"which would take about {n_weights * bytes_per_weight / 1e9:.1f} GB to train; the "
            f"limit is {MAX_TRAINING_BYTES / 1e9:g} GB. Raise 'min_count', use fewer 'templates', "
            "appliances or 'states', or use the default preset."
        )
