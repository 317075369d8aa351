"""All appliances' CRFs, fitted and run side by side."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, ClassVar, Self

import numpy as np

from nilmtk_crf.boosted.appliance import ApplianceCRF, Evidence
from nilmtk_crf.boosted.features import Features
from nilmtk_crf.boosted.pieces import in_pieces
from nilmtk_crf.boosted.training import fit_appliance
from nilmtk_crf.recording import Recording
from nilmtk_crf.states import MAX_STATES, States, are_bounds
from nilmtk_crf.support.params import Params, must_be
from nilmtk_crf.support.workers import Workers, derive_seed

Decoder = Callable[[ApplianceCRF, Evidence], np.ndarray]


RISING_WATTS = must_be(
    f"a dict from appliance to a rising list of fewer than {MAX_STATES} watt values",
    lambda v: isinstance(v, Mapping) and all(map(are_bounds, v.values())),
)


class BoostedParams(Params):
    states: Annotated[Any, RISING_WATTS] | None = None
    """`{appliance: [the highest watts of each state but the last]}`, for up to 32 states. By
    default, the states are found in the training data."""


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
        def decode_all(features: Features) -> list[np.ndarray]:
            jobs = [(decode, appliance, features) for appliance in self.appliances]
            return workers.map(_score_and_decode, jobs)

        return in_pieces(decode_all, [mains], workers)

    def export(self) -> Any:
        return [appliance.export() for appliance in self.appliances]

    @classmethod
    def restore(cls, tree: Any, params: Mapping[str, Any]) -> Self:
        return cls([ApplianceCRF.restore(own, len(params["extra_signals"])) for own in tree])


def _score_and_decode(decode: Decoder, appliance: ApplianceCRF, features: Features) -> np.ndarray:
    return decode(appliance, appliance.read(features))
