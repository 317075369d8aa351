"""All appliances' CRFs, fitted and run side by side."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from nilmtk_crf.boosted.appliance import ApplianceCRF, Evidence
from nilmtk_crf.boosted.features import Features
from nilmtk_crf.boosted.pieces import Piece, pieces
from nilmtk_crf.boosted.training import fit_appliance
from nilmtk_crf.recording import Recording
from nilmtk_crf.states import States
from nilmtk_crf.support.params import Param
from nilmtk_crf.support.workers import Workers, derive_seed

Decoder = Callable[[ApplianceCRF, Evidence], np.ndarray]


@dataclass(frozen=True)
class BoostedCRF:
    PARAMS: ClassVar[dict[str, Param]] = {}

    appliances: list[ApplianceCRF]

    @property
    def states(self) -> list[States]:
        return [appliance.states for appliance in self.appliances]

    @classmethod
    def fit(
        cls,
        mains: Recording,
        watts: np.ndarray,
        appliances: Sequence[Hashable],
        params: Mapping[str, Any],
        workers: Workers,
    ) -> Self:
        shared, bounds = workers.share(mains), params["states"] or {}
        jobs = [
            (shared, workers.share(column), bounds.get(name), derive_seed(params["seed"], name))
            for name, column in zip(appliances, watts.T, strict=True)
        ]
        return cls(workers.map(fit_appliance, jobs, "Training the CRF"))

    def watts(self, mains: Recording, estimate: str, workers: Workers) -> np.ndarray:
        decode = partial(ApplianceCRF.watts, estimate=estimate)
        return np.column_stack(self._decode(decode, mains, workers))

    def best_states(self, mains: Recording, workers: Workers) -> np.ndarray:
        return np.column_stack(self._decode(ApplianceCRF.best_states, mains, workers))

    def probabilities(self, mains: Recording, workers: Workers) -> list[np.ndarray]:
        return self._decode(ApplianceCRF.probabilities, mains, workers)

    def _decode(self, decode: Decoder, mains: Recording, workers: Workers) -> list[np.ndarray]:
        jobs = [(decode, mains.rows(piece.wide), piece, workers) for piece in pieces(mains)]
        by_piece = workers.map(self._decode_piece, jobs)
        return [np.concatenate(parts) for parts in zip(*by_piece, strict=True)]

    def _decode_piece(
        self, decode: Decoder, mains: Recording, piece: Piece, workers: Workers
    ) -> list[np.ndarray]:
        features = Features(mains)
        jobs = [(decode, appliance, features) for appliance in self.appliances]
        return [decoded[piece.inner] for decoded in workers.map(_score_and_decode, jobs)]

    def export(self) -> Any:
        return [appliance.export() for appliance in self.appliances]

    @classmethod
    def restore(cls, tree: Any, params: Mapping[str, Any]) -> Self:
        return cls([ApplianceCRF.restore(own, len(params["extra_signals"])) for own in tree])


def _score_and_decode(decode: Decoder, appliance: ApplianceCRF, features: Features) -> np.ndarray:
    return decode(appliance, appliance.read(features))
