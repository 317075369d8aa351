"""The networks as NILMTK Disaggregators, with one independent network per appliance."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from nilmtk_crf.base import ArrayDisaggregator, Fitted
from nilmtk_crf.recording import Recording
from nilmtk_crf.support import keras_models
from nilmtk_crf.support.params import Groups, Params, one_of
from nilmtk_crf.support.workers import derive_seed
from nilmtk_mc.networks import architectures
from nilmtk_mc.networks.layouts import DayImages, Layout, Windows
from nilmtk_mc.networks.training import Examples, Scaling, Trained, train

HELP = """Example:

    >>> from nilmtk_mc.datasets import simulate_house
    >>> house = simulate_house(days=2)
    >>> mains = [house[["mains"]]]
    >>> network = {name}({{"n_epochs": 1}})
    >>> network.partial_fit(mains, [("fridge", [house[["fridge"]]])])
    >>> watts = network.disaggregate_chunk(mains)[0]

    Fitted attributes:

    appliances_
        The appliances' names, in the order of the predicted columns.
    sample_period_
        Seconds between samples. Mains to predict must have the same period.
    networks_
        Each appliance's network, with its `weights` and the `epochs` that it was trained for.

    """


class NetworkParams(Params):
    learning_rate: PositiveFloat = 0.001
    """Adam's rate, until it falls in the last third of the epochs."""
    windows_per_epoch: PositiveInt | None = None
    """Shortens each epoch to this many windows, drawn mostly where the appliance is on or mains is
    high, and weighted to make up for that."""
    precision: Annotated[str, one_of("auto", "float32", "bfloat16")] = "auto"
    """`"float32"`, `"bfloat16"`, or `"auto"`: bfloat16 where the processor has it built in."""


class WindowParams(Params):
    n_epochs: PositiveInt = 10
    """The most epochs to train for."""
    patience: PositiveInt = 3
    """Training stops after this many epochs of clearly worse validation loss."""
    batch_size: PositiveInt = 256
    """Windows in a batch."""


class DAEParams(Params):
    sequence_length: int = Field(99, ge=4)
    """Samples in a window, at least 4."""


class GRUParams(Params):
    sequence_length: int = Field(50, ge=2)
    """Samples in a window, at least 2."""


class Seq2PointParams(Params):
    sequence_length: int = Field(99, ge=30)
    """Samples in a window, at least 30."""


class TreeCNNParams(Params):
    n_epochs: PositiveInt = 100
    """The most epochs to train for. An example is a whole tile of days, so an epoch has few."""
    patience: PositiveInt = 20
    """Training stops after this many epochs of clearly worse validation loss."""
    batch_size: PositiveInt = 4
    """Tiles in a batch."""


class Network(ArrayDisaggregator):
    ARCHITECTURE: ClassVar[Callable[[Any, Any, str], Any]]
    LOSS: ClassVar[str] = "mse"

    networks_ = Fitted[list[Trained]]()
    parent: Any = None  # a fitted twin whose weights the next fit starts from

    def lay_out(self, mains: Recording) -> Layout:
        raise NotImplementedError

    def arithmetic(self) -> tuple[str, str]:
        """The back end and precision in this process. Both change what training gives."""
        return keras_models.backend(), self.shape().precision

    def shape(self) -> keras_models.Shape:
        precision = self.params["precision"]
        if precision == "auto":
            precision = "bfloat16" if keras_models.has_bfloat16() else "float32"
        input_shape = (*self._extent(), 1 + len(self.params["extra_signals"]))
        return keras_models.Shape(type(self).ARCHITECTURE, input_shape, self.LOSS, precision)

    def _extent(self) -> tuple[int | None, ...]:
        return (self.params["sequence_length"],)

    @classmethod
    def _parameters_help(cls) -> str:
        return HELP.format(name=cls.__name__) + super()._parameters_help()

    def _declared_params(self, given: Mapping[str, Any]) -> Groups:
        if "warm_start" in given:
            raise ValueError("'warm_start' acts only in a chain, in MCNILM's 'sub_model_params'.")
        return self.PARAMS

    def _loaded_params(self, saved: dict[str, Any]) -> dict[str, Any]:
        # Format 1 also holds 'warm_start'.
        return super()._loaded_params({k: v for k, v in saved.items() if k != "warm_start"})

    def _configure(self) -> None:
        keras_models.require_keras()
        self.MODEL_NAME = self.saved_name()

    def _fit(self, mains: Recording, watts: np.ndarray) -> None:
        parents = self.parent.networks_ if self.parent else [None] * len(self.appliances_)
        self.parent = None
        seeds = [derive_seed(self.params["seed"], name) for name in self.appliances_]
        shared, columns = self._workers.share(mains), map(self._workers.share, watts.T)
        jobs = [
            (self.shape(), self.lay_out, shared, column, self.params, seed, parent)
            for column, seed, parent in zip(columns, seeds, parents, strict=True)
        ]
        self.networks_ = self._workers.map(train, jobs, f"Training {self.MODEL_NAME}")

    def _predict(self, mains: Recording, unbiased: bool) -> np.ndarray:
        jobs = [(network, mains) for network in self.networks_]
        return np.column_stack(self._workers.map(self._run, jobs))

    def _run(self, network: Trained, mains: Recording) -> np.ndarray:
        size = 4 * self.params["batch_size"]  # faster, and there are no gradients to hold
        examples = Examples(mains, self.lay_out(mains), network.scaling, size)
        with keras_models.borrow(self.shape()) as model:
            model.set_weights(network.weights)
            return examples.predict(model)

    def typical_watts(self) -> float:
        return max(float(network.scaling.spreads[0]) for network in self.networks_)

    def _export(self) -> Any:
        return [asdict(network) for network in self.networks_]

    def _restore(self, tree: Any) -> None:
        self.networks_ = [Trained(n["weights"], Scaling(**n["scaling"]), n["epochs"]) for n in tree]

    def _summary(self) -> list[dict[str, Any]]:
        return [
            {"weights": sum(w.size for w in network.weights), "epochs": network.epochs}
            for network in self.networks_
        ]


class DAE(Network):
    """A denoising autoencoder (Kelly and Knottenbelt, 2015), which predicts its whole window.

    {parameters}
    """

    ARCHITECTURE = architectures.dae
    PARAMS = (DAEParams, WindowParams, NetworkParams)

    def lay_out(self, mains: Recording) -> Layout:
        return Windows(mains, self.params["sequence_length"], target=None)


class GRU(Network):
    """The online GRU of Krystalakos et al. (2018), which predicts the last sample of its window.

    {parameters}
    """

    ARCHITECTURE = architectures.gru
    PARAMS = (GRUParams, WindowParams, NetworkParams)

    def lay_out(self, mains: Recording) -> Layout:
        length = self.params["sequence_length"]
        return Windows(mains, length, target=length - 1)


class Seq2Point(Network):
    """Sequence to point (Zhang et al., 2018), which predicts the middle sample of its window.

    {parameters}
    """

    ARCHITECTURE = architectures.seq2point
    PARAMS = (Seq2PointParams, WindowParams, NetworkParams)

    def lay_out(self, mains: Recording) -> Layout:
        length = self.params["sequence_length"]
        return Windows(mains, length, target=length // 2)


class TreeCNN(Network):
    """One node of TreeCNN (Jia et al., 2019), which predicts an image of days by time of day.

    {parameters}
    """

    ARCHITECTURE = architectures.treecnn
    LOSS = "mae"
    PARAMS = (TreeCNNParams, NetworkParams)

    def lay_out(self, mains: Recording) -> Layout:
        return DayImages(mains)

    def _extent(self) -> tuple[int | None, ...]:
        return None, None
