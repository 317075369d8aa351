"""The CRF as a NILMTK Disaggregator, in any of its presets."""

import copy
from collections.abc import Hashable, Mapping, Sequence
from typing import Annotated, Any, ClassVar, Protocol, Self

import numpy as np
import pandas as pd

from nilmtk_crf.base import ArrayDisaggregator, Fitted
from nilmtk_crf.boosted import BoostedCRF
from nilmtk_crf.boosted.adapting import AdaptedCRF, adapted, unadapted
from nilmtk_crf.boosted.params import BoostedParams
from nilmtk_crf.host.training_set import TrainingSet
from nilmtk_crf.neural import NeuralCRF, Start, folder_of
from nilmtk_crf.neural.params import NetworkParams
from nilmtk_crf.paper import PaperCRF
from nilmtk_crf.recording import Recording
from nilmtk_crf.states import States
from nilmtk_crf.support.files import PathLike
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
    ) -> Preset: ...

    def watts(self, mains: Recording, estimate: str, workers: Workers) -> np.ndarray:
        """float32 (samples, appliances)."""

    def best_states(self, mains: Recording, workers: Workers) -> np.ndarray:
        """The Viterbi path, (samples, appliances)."""

    def probabilities(self, mains: Recording, workers: Workers) -> list[np.ndarray]:
        """For each appliance, (samples, states)."""

    def export(self) -> Any: ...

    @classmethod
    def restore(cls, tree: Any, params: Mapping[str, Any]) -> Preset: ...


PRESETS: dict[str, type[Preset]] = {"boosted": BoostedCRF, "neural": NeuralCRF, "paper": PaperCRF}
PRESET_GROUPS: dict[str, type[Params]] = {
    "the boosted and neural presets": BoostedParams,
    "the neural preset": NetworkParams,
    "the paper preset": PaperCRF.PARAMS,
}


class CRFParams(Params):
    preset: Annotated[str, one_of(*PRESETS)] = "boosted"
    """`"boosted"` scores each appliance's states with boosted trees. `"neural"` averages those with
    a convolutional network, which is more accurate and slower to train. `"paper"` is the model of
    He, Liu, Jiao and Yan (2019)."""
    estimate: Annotated[str, one_of("median", "mean")] = "median"
    """Which watts to predict. The `"median"` has the least MAE. The `"mean"` also counts doubtful
    runs, as `energy()` does."""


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
    trained_on_
        The names of the homes that the shipped model saw, in it and in models started from it.

    {parameters}
    """

    PARAMS = (CRFParams,)
    PREDICTION_PARAMS = ("estimate", "adapt")

    model_ = Fitted[Preset]()
    trained_on_: Sequence[str] = ()

    @property
    def states_(self) -> dict[Hashable, States]:
        """Each appliance's states, with their `bounds`, `levels` and `means` in watts."""
        return dict(zip(self.appliances_, self.model_.states, strict=True))

    def predict_states(self, test_mains: Any) -> list[pd.DataFrame]:
        """The most likely sequence of states, numbered from the lowest. -1 in a gap of mains."""
        return self._tabulate(
            test_mains,
            lambda mains: self._for(mains).best_states(mains, self._workers).astype(np.int8),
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
            lambda mains: self._for(mains).probabilities(mains, self._workers)[position],
            pd.RangeIndex(len(self.model_.states[position]), name="state"),
            fill=np.nan,
        )

    def adapted_to(self, mains: pd.DataFrame) -> Self:
        """A copy that has taught itself one home, from a frame of its mains. Its `adapt` is off.

        With `adapt`, every call teaches the model anew. This does it once, and can be saved.
        """
        self._require_fit()
        if not isinstance(self.model_, BoostedCRF):
            raise ValueError(f"The preset {self.params['preset']!r} cannot adapt.")
        if not isinstance(mains, pd.DataFrame):
            raise ValueError(f"adapted_to takes one home's frame, not a {type(mains).__name__}.")
        twin, [(_, readings)] = copy.copy(self), self._read([mains])
        twin.params, twin._chunks = self.params | {"adapt": False}, TrainingSet()
        twin._configure()
        if readings is not None:
            twin.model_ = self._adapted(self.model_, readings)
        return twin

    def to_tree(self) -> dict[str, Any]:
        """The fitted model as plain values and arrays."""
        return super().to_tree() | {"trained_on": list(self.trained_on_)}

    def from_tree(self, tree: dict[str, Any]) -> None:
        """Become the model that `to_tree` gave."""
        homes = list(map(str, tree.get("trained_on", [])))
        super().from_tree(tree)
        self.trained_on_ = homes

    @classmethod
    def _parameters_help(cls) -> str:
        return super()._parameters_help() + "".join(
            f"\n\n    With {title}:\n{as_help([group])}" for title, group in PRESET_GROUPS.items()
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
        self.MODEL_NAME = f"CRF ({self.params['preset']}{', adapt' * self._adapts()})"

    def _adapts(self) -> bool:
        return self.params.get("adapt", False)

    def _for(self, mains: Recording) -> Preset:
        """The model that predicts this home."""
        if self._adapts() and isinstance(self.model_, BoostedCRF):
            return self._adapted(self.model_, mains)
        return self.model_

    def _adapted(self, model: BoostedCRF, mains: Recording) -> BoostedCRF:
        return adapted(model, mains, self.appliances_, self.params, self._workers)

    def _fit(self, mains: Recording, watts: np.ndarray) -> None:
        if isinstance(self.params["states"], Mapping):
            check_appliances("states", self.params["states"], self.appliances_)
        given = mains, watts, self.appliances_, self.params, self._workers
        if not self.params.get("start_from"):
            self.model_, self.trained_on_ = PRESETS[self.params["preset"]].fit(*given), []
            return
        start, homes = self._start(self.params["start_from"])
        self.model_, self.trained_on_ = NeuralCRF.fit(*given, start), homes
        self.appliances_ = self.appliances_ + start.others(self.appliances_)

    def _start(self, name: PathLike) -> tuple[Start, Sequence[str]]:
        """The model that 'start_from' names, and the homes that it saw."""
        first = LinearChainCRFDisaggregator({"pretrained_model_path": folder_of(name)})
        model = unadapted(first.model_)
        if not isinstance(model, NeuralCRF):
            raise ValueError(f"'start_from' needs a neural model; {name} is a {first.MODEL_NAME}.")
        if first.sample_period_ != self.sample_period_:
            raise ValueError(
                f"'start_from' names a model of {first.sample_period_:g} s, and the training data "
                f"has a period of {self.sample_period_:g} s. Resample the data."
            )
        if (signals := list(first.params["extra_signals"])) != list(self.params["extra_signals"]):
            raise ValueError(f"'start_from' names a model whose 'extra_signals' are {signals}.")
        return Start(model, first.appliances_), first.trained_on_

    def _saved_params(self) -> dict[str, Any]:
        # A path on the trainer's machine means nothing to those who load the model.
        return {key: value for key, value in super()._saved_params().items() if key != "start_from"}

    def _predict(self, mains: Recording, unbiased: bool) -> np.ndarray:
        estimate = "mean" if unbiased else self.params["estimate"]
        return self._for(mains).watts(mains, estimate, self._workers)

    def typical_watts(self) -> float:
        return max(float(states.levels.max()) for states in self.model_.states)

    def _export(self) -> Any:
        return self.model_.export()

    def _restore(self, tree: Any) -> None:
        self.model_ = _restored(tree, self.params)

    def _summary(self) -> list[dict[str, Any]]:
        return [
            {
                "states": len(states),
                "levels (W)": [round(watts) for watts in states.levels.tolist()],
                "bounds (W)": [round(watts) for watts in states.bounds.tolist()],
            }
            for states in self.model_.states
        ]


def _restored(tree: Any, params: Mapping[str, Any]) -> Any:
    if "teacher" in tree:
        return AdaptedCRF.around(_restored(tree["teacher"], params), tree, params)
    return PRESETS[params["preset"]].restore(tree, params)
