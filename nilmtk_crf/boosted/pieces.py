"""Long recordings in overlapping pieces, so that features never exist for all rows at once."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from nilmtk_crf.boosted.features import CONTEXT, LAGS, Features
from nilmtk_crf.recording import Recording
from nilmtk_crf.support.workers import Workers

PIECE_ROWS = 2**17


@dataclass(frozen=True)
class Piece:
    own: slice  # its rows of the recording
    wide: slice  # the same, with context on both sides

    @property
    def inner(self) -> slice:
        """Its own rows, within the wide ones."""
        return slice(self.own.start - self.wide.start, self.own.stop - self.wide.start)

    def mask(self, keep: np.ndarray) -> np.ndarray:
        """A mask over the recording as one over the wide rows, false outside its own."""
        kept = np.zeros(self.wide.stop - self.wide.start, bool)
        kept[self.inner] = keep[self.own]
        return kept


def pieces(mains: Recording) -> list[Piece]:
    margin = max(round(CONTEXT / mains.period), *LAGS) + 1
    count = -(-len(mains) // max(PIECE_ROWS, 4 * margin))
    edges = np.linspace(0, len(mains), count + 1, dtype=int).tolist()
    return [
        Piece(slice(start, stop), slice(max(start - margin, 0), min(stop + margin, len(mains))))
        for start, stop in pairwise(edges)
    ]


def in_pieces(decode: Callable, mains: Recording, workers: Workers) -> list[np.ndarray]:
    """The arrays that `decode` makes from the features of mains, joined over the pieces."""
    jobs = [(decode, mains.rows(piece.wide), piece.inner) for piece in pieces(mains)]
    return [np.concatenate(parts) for parts in zip(*workers.map(_decoded, jobs), strict=True)]


def _decoded(decode: Callable, mains: Recording, inner: slice) -> list[np.ndarray]:
    return [array[inner] for array in decode(Features(mains))]
