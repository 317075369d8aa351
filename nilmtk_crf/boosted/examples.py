"""The rows that the trees learn from: a sample of the real house and of synthetic ones."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from nilmtk_crf.boosted.appliance import ApplianceCRF
from nilmtk_crf.boosted.features import Features
from nilmtk_crf.boosted.pieces import pieces
from nilmtk_crf.boosted.plan import HOME_SECONDS
from nilmtk_crf.boosted.sampling import sample_blocks
from nilmtk_crf.composite.homes import CompositeHomes, Mix
from nilmtk_crf.composite.parts import Parts
from nilmtk_crf.lattice import count_moves
from nilmtk_crf.recording import Recording, kept_lengths
from nilmtk_crf.support.workers import stop_if_abandoned

House = tuple[Recording, np.ndarray]  # mains and watts


@dataclass(frozen=True)
class Rows:
    """Training rows in short sequences."""

    table: np.ndarray  # (features, rows)
    watts: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    power: np.ndarray
    ceiling: np.ndarray
    step_kinds: np.ndarray
    lengths: np.ndarray

    @classmethod
    def join(cls, parts: Sequence[Rows]) -> Rows:
        fields = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*(np.concatenate(field, axis=-1) for field in fields))

    def sample(self, features: np.ndarray, keep: np.ndarray, weights: np.ndarray) -> Rows:
        rows, lengths = np.flatnonzero(keep), kept_lengths(self.lengths, keep)
        table = np.array([self.table[feature, rows] for feature in features])
        weights, kinds = self.weights[rows] * weights, self.step_kinds[rows]
        truth = self.watts[rows], self.labels[rows]
        return Rows(table, *truth, weights, self.power[rows], self.ceiling[rows], kinds, lengths)


def gather(
    model: ApplianceCRF, houses: Iterable[House], rows_each: int, rng: np.random.Generator
) -> tuple[Rows, np.ndarray]:
    """About so many rows of each house, and the moves of all rows, (kinds, states, states).

    A house that is a fraction as long as the first counts as much as the first.
    """
    levels = model.states.levels
    # Scaling can push a synthetic run across a user's bound, into a state that never occurs.
    seen_levels = np.where(np.isfinite(model.prior), levels, np.inf)
    nearest_seen = np.abs(levels[:, None] - seen_levels).argmin(axis=1).astype(np.uint8)
    parts, moves, n_rows = [], np.zeros(model.transitions.shape, int), 0
    for house, truth in houses:
        n_rows = n_rows or len(house)
        times = max(round(n_rows / len(house)), 1)
        read = np.isfinite(truth)
        labels = nearest_seen[model.states.label(np.where(read, truth, 0))]
        keep, sampled = sample_blocks(interest(house.mains, labels), rows_each, rng)
        weights = np.zeros(len(house), np.float32)
        weights[keep] = times * sampled
        keep &= read
        for piece in pieces(house):
            stop_if_abandoned()
            features, counted = Features(house.rows(piece.wide)), piece.mask(read)
            kinds, lengths = features.step_kinds, kept_lengths(features.lengths, counted)
            states = labels[piece.wide][counted]
            moves += times * count_moves(states, lengths, moves.shape, kinds[counted])

            kept = piece.mask(keep)
            rows, lengths = np.flatnonzero(kept), kept_lengths(features.lengths, kept)
            at = piece.wide.start + rows
            facts = truth[at], labels[at], weights[at], house.mains[at], features.ceiling[rows]
            table = np.array([column.take(rows) for column in model.columns(features)])
            parts.append(Rows(table, *facts, kinds[rows], lengths))
    return Rows.join(parts), moves


def composite(parts: Parts, mix: Mix, count: int, rng: np.random.Generator) -> Iterator[House]:
    """`count` recordings as long as that of the parts, each made of many short composite homes."""
    length = home_length(parts.mains)
    homes = CompositeHomes(parts, length, mix)
    for _ in range(count):
        house, watts = homes.draw(-(-len(parts.mains) // length), rng)
        yield house, watts[:, 0]


def home_length(mains: Recording) -> int:
    """The samples in one of the trees' composite homes."""
    return max(min(round(HOME_SECONDS / mains.period), len(mains)), 3)


def interest(power: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A first guess at the rows worth learning from: the appliance is on, or mains is moving."""
    on = (labels > 0).astype(np.float32)
    movement = np.minimum(np.abs(np.diff(power, prepend=power[:1])), 500)
    return on / np.maximum(on.mean(), 1e-3) + movement / (movement.mean() + 1e-6) + 0.5
