"""The rows that the trees learn from: a sample of the real house and of synthetic ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from nilmtk_crf.boosted.appliance import ApplianceCRF, table_of
from nilmtk_crf.boosted.features import Features
from nilmtk_crf.boosted.pieces import pieces
from nilmtk_crf.boosted.sampling import sample_blocks
from nilmtk_crf.composite.homes import CompositeHomes, Mix
from nilmtk_crf.composite.parts import Parts
from nilmtk_crf.composite.strangers import DAY
from nilmtk_crf.lattice import count_moves
from nilmtk_crf.recording import Recording, kept_lengths
from nilmtk_crf.support.workers import stop_if_abandoned

MOST_HOUSES, MOST_ROWS, ENOUGH_ON_ROWS = 20, 1_500_000, 50_000
HOME_SECONDS = 3 * DAY
# Trees know a load by its exact size, which is their strength where there is only one machine.
MIX = Mix(lone_variety=0.05, lookalikes=False)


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
    def join(cls, parts: Sequence["Rows"]) -> "Rows":
        fields = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*(np.concatenate(field, axis=-1) for field in fields))

    def sample(self, features: np.ndarray, keep: np.ndarray, weights: np.ndarray) -> "Rows":
        rows, lengths = np.flatnonzero(keep), kept_lengths(self.lengths, keep)
        table = np.array([self.table[feature, rows] for feature in features])
        weights, kinds = self.weights[rows] * weights, self.step_kinds[rows]
        truth = self.watts[rows], self.labels[rows]
        return Rows(table, *truth, weights, self.power[rows], self.ceiling[rows], kinds, lengths)


def gather(
    model: ApplianceCRF,
    mains: Recording,
    watts: np.ndarray,
    n_rows: int,
    n_synthetic: int | None,
    rng: np.random.Generator,
) -> tuple[Rows, np.ndarray]:
    """About `n_rows` rows, and the moves of all rows, (kinds of step, states, states)."""
    off, levels = model.states.bounds[0], model.states.levels
    # Scaling can push a synthetic run across a user's bound, into a state that never occurs.
    seen_levels = np.where(np.isfinite(model.prior), levels, np.inf)
    nearest_seen = np.abs(levels[:, None] - seen_levels).argmin(axis=1).astype(np.uint8)
    if n_synthetic is None:
        n_synthetic = houses_wanted(len(mains), int((watts > off).sum()))
    houses = chain([(mains, watts)], _composite(mains, watts, off, n_synthetic, rng))
    n_houses = 1 + n_synthetic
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
            facts = truth[at], labels[at], weights[at], house.mains[at], features.ceiling[rows]
            table = table_of(model.columns(features), rows)
            parts.append(Rows(table, *facts, kinds[rows], lengths))
    return Rows.join(parts), moves


def houses_wanted(n_rows: int, n_on_rows: int) -> int:
    """Synthetic houses help where real examples are few, and do harm where they abound.

    There is always one, since only they have thermostats and solar panels.
    """
    return max(min(MOST_HOUSES, MOST_ROWS // n_rows, ENOUGH_ON_ROWS // n_on_rows), 1)


def _composite(
    mains: Recording, watts: np.ndarray, off: float, count: int, rng: np.random.Generator
) -> Iterator[tuple[Recording, np.ndarray]]:
    """`count` recordings as long as the real one, each made of many short composite homes."""
    length = max(min(round(HOME_SECONDS / mains.period), len(mains)), 3)
    homes = CompositeHomes(Parts.of(mains, watts[:, None], [off]), length, MIX)
    for _ in range(count):
        house, truth = homes.draw(-(-len(mains) // length), rng)
        yield house, truth[:, 0]


def interest(power: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A first guess at the rows worth learning from: the appliance is on, or mains is moving."""
    on = (labels > 0).astype(np.float32)
    movement = np.minimum(np.abs(np.diff(power, prepend=power[:1])), 500)
    return on / max(on.mean(), 1e-3) + movement / (movement.mean() + 1e-6) + 0.5
