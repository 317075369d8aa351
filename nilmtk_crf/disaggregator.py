"""The CRF as a NILMTK Disaggregator, in either preset."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, ClassVar, Protocol, Self

import numpy as np
import pandas as pd

from nilmtk_crf.base import COMMON_PARAMS, ArrayDisaggregator, Fitted
from nilmtk_crf.boosted import BoostedCRF
from nilmtk_crf.paper import PaperCRF
from nilmtk_crf.recording import Recording
from nilmtk_crf.states import MAX_STATES, States, are_bounds
from nilmtk_crf.support.params import Param, check_appliances, choice, did_you_mean
from nilmtk_crf.support.workers import Workers


class Preset(Protocol):
    """A CRF over arrays. Appliances are in the order of the columns it was fitted on."""

    PARAMS: ClassVar[dict[str, Param]]  # beyond those of both presets

    @property
    def states(self) -> list[States]: ...

    @classmethod
    def fit(
        cls,
        mains: Recording,
        watts: np.ndarray,
        appliances: Sequence[Hashable],
        params: Mapping[str, Any],
        workers: Workers,
    ) -> Self: ...

    def watts(self, mains: Recording, estimate: str, workers: Workers) -> np.ndarray:
        """float32 (samples, appliances)."""

    def best_states(self, mains: Recording, workers: Workers) -> np.ndarray:
        """The Viterbi path, (samples, appliances)."""

    def probabilities(self, mains: Recording, workers: Workers) -> list[np.ndarray]:
        """For each appliance, (samples, states)."""

    def export(self) -> Any: ...

    @classmethod
    def restore(cls, tree: Any, params: Mapping[str, Any]) -> Self: ...


PRESETS: dict[str, type[Preset]] = {"boosted": BoostedCRF, "paper": PaperCRF}

PARAMS = COMMON_PARAMS | {
    "preset": choice("boosted", "paper"),
    "estimate": choice("median", "mean"),
    "states": Param(
        None,
        f"a dict from appliance to a rising list of fewer than {MAX_STATES} watt values",
        lambda v: isinstance(v, Mapping) and all(map(are_bounds, v.values())),
    ),
}


class LinearChainCRFDisaggregator(ArrayDisaggregator):
    """A linear-chain conditional random field over appliance states.

    The default preset scores states with boosted trees. `{"preset": "paper"}` is the model of
    He, Liu, Jiao and Yan (2019). docs/parameters.md lists the parameters.
    """

    PREDICTION_PARAMS = ("estimate",)

    model_ = Fitted[Preset]()

    @property
    def states_(self) -> dict[Hashable, States]:
        return dict(zip(self.appliances_, self.model_.states, strict=True))

    def predict_states(self, test_mains: Any) -> list[pd.DataFrame]:
        """The most likely sequence of states, numbered from the lowest. -1 in a gap of mains."""
        return self._tabulate(
            test_mains,
            lambda mains: self.model_.best_states(mains, self._workers).astype(np.int8),
            fill=np.int8(-1),
        )

    def predict_proba(self, test_mains: Any, appliance: Hashable) -> list[pd.DataFrame]:
        """One appliance's probability of each state, a column per state. NaN in a gap."""
        self._require_fit()
        if appliance not in self.appliances_:
            hint = did_you_mean(appliance, self.appliances_)
            raise ValueError(f"The model has no appliance {appliance!r}.{hint}")
        position = self.appliances_.index(appliance)
        return self._tabulate(
            test_mains,
            lambda mains: self.model_.probabilities(mains, self._workers)[position],
            pd.RangeIndex(len(self.model_.states[position]), name="state"),
            fill=np.nan,
        )

    def _declared_params(self, given: Any) -> Mapping[str, Param]:
        name = given.get("preset", "boosted") if isinstance(given, Mapping) else "boosted"
        if not PARAMS["preset"].accepts(name):
            return PARAMS | {key: p for m in PRESETS.values() for key, p in m.PARAMS.items()}
        for other, preset in PRESETS.items():
            for key in (preset.PARAMS.keys() - PRESETS[name].PARAMS.keys()) - PARAMS.keys():
                if isinstance(given, Mapping) and key in given:
                    raise ValueError(f"{key!r} belongs to another preset: add 'preset': {other!r}.")
        return PARAMS | PRESETS[name].PARAMS

    def _configure(self) -> None:
        self.MODEL_NAME = f"CRF ({self.params['preset']})"

    def _fit(self, mains: Recording, watts: np.ndarray) -> None:
        if isinstance(self.params["states"], Mapping):
            check_appliances("states", self.params["states"], self.appliances_)
        preset = PRESETS[self.params["preset"]]
        self.model_ = preset.fit(mains, watts, self.appliances_, self.params, self._workers)

    def _predict(self, mains: Recording, unbiased: bool) -> np.ndarray:
        estimate = "mean" if unbiased else self.params["estimate"]
        return self.model_.watts(mains, estimate, self._workers)

    def typical_watts(self) -> float:
        return max(float(states.levels.max()) for states in self.model_.states)

    def _export(self) -> Any:
        return self.model_.export()

    def _restore(self, tree: Any) -> None:
        self.model_ = PRESETS[self.params["preset"]].restore(tree, self.params)

    def _summary(self) -> list[dict[str, Any]]:
        return [
            {
                "states": len(states),
                "levels (W)": [round(watts) for watts in states.levels.tolist()],
                "bounds (W)": [round(watts) for watts in states.bounds.tolist()],
            }
            for states in self.model_.states
        ]
