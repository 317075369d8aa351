"""All appliances' CRFs, fitted and run side by side."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from nilmtk_crf.boosted.appliance import ApplianceCRF, Evidence, Opinion
from nilmtk_crf.boosted.features import Features
from nilmtk_crf.boosted.params import BoostedParams
from nilmtk_crf.boosted.pieces import in_pieces
from nilmtk_crf.boosted.training import fit_appliance
from nilmtk_crf.recording import Recording
from nilmtk_crf.states import States
from nilmtk_crf.support.params import Params
from nilmtk_crf.support.workers import Workers, derive_seed

Decoder = Callable[[ApplianceCRF, Evidence], np.ndarray]


@dataclass(frozen=True)
class BoostedCRF:
    PARAMS: ClassVar[type[Params]] = BoostedParams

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
    ) -> BoostedCRF:
        shared, bounds = workers.share(mains), params["states"] or {}
        settings, seed = BoostedParams.model_validate(params), params["seed"]
        jobs = [
            (shared, workers.share(column), bounds.get(name), settings, derive_seed(seed, name))
            for name, column in zip(appliances, watts.T, strict=True)
        ]
        return BoostedCRF(workers.map(fit_appliance, jobs, "Training the CRF"))

    def watts(self, mains: Recording, estimate: str, workers: Workers) -> np.ndarray:
        decode = partial(ApplianceCRF.watts, estimate=estimate)
        return np.column_stack(self.decode(decode, mains, workers))

    def best_states(self, mains: Recording, workers: Workers) -> np.ndarray:
        return np.column_stack(self.decode(ApplianceCRF.best_states, mains, workers))

    def probabilities(self, mains: Recording, workers: Workers) -> list[np.ndarray]:
        return self.decode(ApplianceCRF.probabilities, mains, workers)

    def opinions(self, features: Features, workers: Workers) -> list[Opinion | None]:
        """What each appliance's trees are averaged with. Here, they decide alone."""
        return [None] * len(self.appliances)

    def decode(self, decode: Decoder, mains: Recording, workers: Workers) -> list[np.ndarray]:
        """For each appliance, the rows that `decode` makes of its evidence."""

        def decode_all(features: Features) -> list[np.ndarray]:
            pairs = zip(self.appliances, self.opinions(features, workers), strict=True)
            return workers.map(_read_and_decode, [(decode, features, *pair) for pair in pairs])

        return in_pieces(decode_all, mains, workers)

    def export(self) -> Any:
        return [appliance.export() for appliance in self.appliances]

    @classmethod
    def restore(cls, tree: Any, params: Mapping[str, Any]) -> BoostedCRF:
        return cls([ApplianceCRF.restore(own, len(params["extra_signals"])) for own in tree])


def _read_and_decode(
    decode: Decoder, features: Features, appliance: ApplianceCRF, opinion: Opinion | None
) -> np.ndarray:
    return decode(appliance, appliance.read(features, opinion))
