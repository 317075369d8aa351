"""The CRF as a NILMTK Disaggregator, in either preset."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Annotated, Any, ClassVar, Protocol, Self

import numpy as np
import pandas as pd

from nilmtk_crf.base import ArrayDisaggregator, Fitted
from nilmtk_crf.boosted import BoostedCRF
from nilmtk_crf.paper import PaperCRF
from nilmtk_crf.recording import Recording
from nilmtk_crf.states import States
from nilmtk_crf.support.params import (
    Groups,
    Params,
    as_help,
    check_appliances,
    did_you_mean,
    one_of,
)
from nilmtk_crf.support.workers import Workers


class Preset(Protocol):
    """A CRF over arrays. Appliances are in the order of the columns it was fitted on."""

    PARAMS: ClassVar[type[Params]]  # besides CRFParams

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


class CRFParams(Params):
    preset: Annotated[str, one_of(*PRESETS)] = "boosted"
    """`"boosted"` scores each appliance's states with boosted trees. `"paper"` is the model of He,
    Liu, Jiao and Yan (2019)."""
    estimate: Annotated[str, one_of("median", "mean")] = "median"
    """Which watts to predict: the `"median"`, or the `"mean"`, which keeps energy at some cost in
    MAE."""


class LinearChainCRFDisaggregator(ArrayDisaggregator):
    """A linear-chain conditional random field over appliance states.

    Example:

    >>> from nilmtk_mc.datasets import simulate_house
    >>> house = simulate_house(days=2)
    >>> mains = [house[["mains"]]]
    >>> crf = LinearChainCRFDisaggregator({"estimate": "mean"})
    >>> crf.partial_fit(mains, [("fridge", [house[["fridge"]]])])
    >>> list(crf.disaggregate_chunk(mains)[0])
    ['fridge']

    Fitted attributes:

    appliances_
        The appliances' names, in the order of the predicted columns.
    sample_period_
        Seconds between samples. Mains to predict must have the same period.
    states_
        Each appliance's states, with their `bounds`, `levels` and `means` in watts.

    {parameters}
    """

    PARAMS = (CRFParams,)
    PREDICTION_PARAMS = ("estimate",)

    model_ = Fitted[Preset]()

    @property
    def states_(self) -> dict[Hashable, States]:
        """Each appliance's states, with their `bounds`, `levels` and `means` in watts."""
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

    @classmethod
    def _parameters_help(cls) -> str:
        return super()._parameters_help() + "".join(
            f"\n\n    With the preset {name!r}:\n{as_help([preset.PARAMS])}"
            for name, preset in PRESETS.items()
        )

    def _declared_params(self, given: Mapping[str, Any]) -> Groups:
        name = given.get("preset", "boosted")
        if not (isinstance(name, str) and name in PRESETS):  # CRFParams will refuse it
            return [*self.PARAMS, *(preset.PARAMS for preset in PRESETS.values())]
        for key in given:
            takers = [own for own, preset in PRESETS.items() if key in preset.PARAMS.model_fields]
            if takers and name not in takers:
                hint = f"It belongs to a different model, which is 'preset': {takers[0]!r}."
                if key == "sequence_length":  # mostly a network's window, and no wish for a preset
                    hint = "In NILMbench, give its entry supports_training_overrides=False."
                raise ValueError(
                    f"The preset {name!r} has no parameter {key!r}. Leave it out. {hint}"
                )
        return [*self.PARAMS, PRESETS[name].PARAMS]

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
