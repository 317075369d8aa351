"""The rows that the trees learn from: a sample of the real house and of synthetic ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from nilmtk_crf.boosted.appliance import ApplianceCRF, path_features
from nilmtk_crf.boosted.features import Features
from nilmtk_crf.boosted.pieces import pieces
from nilmtk_crf.boosted.sampling import sample_blocks
from nilmtk_crf.boosted.synthetic import houses_wanted, synthetic_houses
from nilmtk_crf.recording import Recording, kept_lengths
from nilmtk_crf.workers import stop_if_abandoned

WATT_ROWS = 4000  # for the watts within a state
SYNTHETIC_WEIGHT = 0.5


@dataclass(frozen=True)
class Rows:
    """Training rows in short sequences."""

    table: np.ndarray  # (features, rows)
    labels: np.ndarray
    weights: np.ndarray
    lengths: np.ndarray

    @classmethod
    def join(cls, parts: Sequence["Rows"]) -> "Rows":
        fields = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*(np.concatenate(field, axis=-1) for field in fields))

    def sample(self, features: np.ndarray, keep: np.ndarray, weights: np.ndarray) -> "Rows":
        rows, lengths = np.flatnonzero(keep), kept_lengths(self.lengths, keep)
        table = np.array([self.table[feature, rows] for feature in features])
        return Rows(table, self.labels[keep], self.weights[keep] * weights, lengths)


def gather(
    model: ApplianceCRF, mains: Recording, watts: np.ndarray, n_rows: int, rng: np.random.Generator
) -> tuple[Rows, Rows]:
    """About `n_rows` labelled by state, and on rows labelled by the first guess's error."""
    off, levels = model.states.bounds[0], model.states.levels
    # Scaling can push a synthetic run across a user's bound, into a state that never occurs.
    seen_levels = np.where(np.isfinite(model.prior), levels, np.inf)
    nearest_seen = np.abs(levels[:, None] - seen_levels).argmin(axis=1).astype(np.uint8)
    n_houses = 1 + houses_wanted(len(mains), int((watts > off).sum()))
    houses = chain([(mains, watts)], synthetic_houses(mains, watts, off, n_houses - 1, rng))
    state_rows, watt_rows = [], []
    for number, (house, truth) in enumerate(houses):
        labels = nearest_seen[model.states.label(truth)]
        keep, sampled = sample_blocks(interest(house.mains, labels), n_rows // n_houses, rng)
        weights = np.zeros(len(house), np.float32)
        weights[keep] = sampled * (SYNTHETIC_WEIGHT if number else 1)
        on = np.flatnonzero(labels)
        for_watts = np.zeros(len(house), bool)
        for_watts[rng.choice(on, min(len(on), WATT_ROWS // n_houses), replace=False)] = True

        for piece in pieces(house):
            stop_if_abandoned()
            part, path, first = house.rows(piece.wide), labels[piece.wide], piece.wide.start
            features = Features(part)
            columns = model.columns(features)

            kept = piece.mask(keep)
            rows, lengths = np.flatnonzero(kept), kept_lengths(part.lengths, kept)
            table = np.array([column[rows] for column in columns])
            state_rows.append(Rows(table, path[rows], weights[first + rows], lengths))

            rows = np.flatnonzero(piece.mask(for_watts))
            guess, extra = path_features(model, features.power, part.lengths, path, rows)
            table, ones = np.array([*extra, *(c[rows] for c in columns)]), np.ones_like(rows)
            watt_rows.append(Rows(table, truth[first + rows] - guess, ones, ones))
    return Rows.join(state_rows), Rows.join(watt_rows)


def interest(power: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A first guess at the rows worth learning from: the appliance is on, or mains is moving."""
    on = (labels > 0).astype(np.float32)
    movement = np.minimum(np.abs(np.diff(power, prepend=power[:1])), 500)
    return on / max(on.mean(), 1e-3) + movement / (movement.mean() + 1e-6) + 0.5
