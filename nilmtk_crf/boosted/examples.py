"""The rows that the trees learn from: a sample of the real house and of synthetic ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from nilmtk_crf.boosted.appliance import ApplianceCRF
from nilmtk_crf.boosted.features import Features
from nilmtk_crf.boosted.pieces import pieces
from nilmtk_crf.boosted.sampling import sample_blocks
from nilmtk_crf.boosted.synthetic import houses_wanted, synthetic_houses
from nilmtk_crf.lattice import count_moves
from nilmtk_crf.recording import Recording, kept_lengths
from nilmtk_crf.support.workers import stop_if_abandoned


@dataclass(frozen=True)
class Rows:
    """Training rows in short sequences."""

    table: np.ndarray  # (features, rows)
    watts: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    ceiling: np.ndarray
    step_kinds: np.ndarray
    lengths: np.ndarray

    @classmethod
    def join(cls, parts: Sequence["Rows"]) -> "Rows":
        fields = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*(np.concatenate(field, axis=-1) for field in fields))

    def sample(self, features: np.ndarray, keep: np.ndarray, weights: np.ndarray) -> "Rows":
        rows, lengths = np.flatnonzero(keep), kept_lengths(self.lengths, keep)
        table = np.array([self.table[feature, rows] for feature in features])
        weights, kinds = self.weights[rows] * weights, self.step_kinds[rows]
        truth = self.watts[rows], self.labels[rows]
        return Rows(table, *truth, weights, self.ceiling[rows], kinds, lengths)


def gather(
    model: ApplianceCRF, mains: Recording, watts: np.ndarray, n_rows: int, rng: np.random.Generator
) -> tuple[Rows, np.ndarray]:
    """About `n_rows` rows, and the moves of all rows, (kinds of step, states, states)."""
    off, levels = model.states.bounds[0], model.states.levels
    # Scaling can push a synthetic run across a user's bound, into a state that never occurs.
    seen_levels = np.where(np.isfinite(model.prior), levels, np.inf)
    nearest_seen = np.abs(levels[:, None] - seen_levels).argmin(axis=1).astype(np.uint8)
    n_houses = 1 + houses_wanted(len(mains), int((watts > off).sum()))
    houses = chain([(mains, watts)], synthetic_houses(mains, watts, off, n_houses - 1, rng))
    parts, moves = [], np.zeros(model.transitions.shape, int)
    for house, truth in houses:
        read = np.isfinite(truth)
        labels = nearest_seen[model.states.label(np.where(read, truth, 0))]
        keep, sampled = sample_blocks(interest(house.mains, labels), n_rows // n_houses, rng)
        weights = np.zeros(len(house), np.float32)
        weights[keep] = sampled
        keep &= read
        for piece in pieces(house):
            stop_if_abandoned()
            features, counted = Features(house.rows(piece.wide)), piece.mask(read)
            kinds, lengths = features.step_kinds, kept_lengths(features.lengths, counted)
            moves += count_moves(labels[piece.wide][counted], lengths, moves.shape, kinds[counted])

            kept = piece.mask(keep)
            rows, lengths = np.flatnonzero(kept), kept_lengths(features.lengths, kept)
            at = piece.wide.start + rows
            facts = truth[at], labels[at], weights[at], features.ceiling[rows], kinds[rows]
            parts.append(Rows(model.table(features, rows), *facts, lengths))
    return Rows.join(parts), moves


def interest(power: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A first guess at the rows worth learning from: the appliance is on, or mains is moving."""
    on = (labels > 0).astype(np.float32)
    movement = np.minimum(np.abs(np.diff(power, prepend=power[:1])), 500)
    return on / max(on.mean(), 1e-3) + movement / (movement.mean() + 1e-6) + 0.5
