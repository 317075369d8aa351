"""The networks as NILMTK Disaggregators, with one independent network per appliance."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any, ClassVar

import numpy as np

from nilmtk_crf.base import COMMON_PARAMS, ArrayDisaggregator, Fitted
from nilmtk_crf.recording import Recording
from nilmtk_crf.support.params import Param, choice, flag, positive, whole
from nilmtk_crf.support.workers import derive_seed
from nilmtk_mc.networks import architectures, keras_models
from nilmtk_mc.networks.layouts import DayImages, Layout, Windows
from nilmtk_mc.networks.training import Examples, Scaling, Trained, train

PARAMS = COMMON_PARAMS | {
    "n_epochs": whole(10),
    "batch_size": whole(256),
    "learning_rate": positive(0.001),
    "patience": whole(3),
    "windows_per_epoch": whole(None),
    "precision": choice("auto", "float32", "bfloat16"),
    "warm_start": flag(True),
}


class Network(ArrayDisaggregator):
    ARCHITECTURE: ClassVar[Callable[[Any, Any, str], Any]]
    OWN_PARAMS: ClassVar[dict[str, Param]]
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

    def _declared_params(self, given: Any) -> Mapping[str, Param]:
        return PARAMS | self.OWN_PARAMS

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
        examples = Examples(mains, self.lay_out(mains), network.scaling, self.params["batch_size"])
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
    """Denoising autoencoder: predicts its whole window."""

    ARCHITECTURE = architectures.dae
    OWN_PARAMS: ClassVar = {"sequence_length": whole(99, least=4)}

    def lay_out(self, mains: Recording) -> Layout:
        return Windows(mains, self.params["sequence_length"], target=None)


class GRU(Network):
    """Online GRU: predicts the last sample of its window."""

    ARCHITECTURE = architectures.gru
    OWN_PARAMS: ClassVar = {"sequence_length": whole(50, least=2)}

    def lay_out(self, mains: Recording) -> Layout:
        length = self.params["sequence_length"]
        return Windows(mains, length, target=length - 1)


class Seq2Point(Network):
    """Sequence to point: predicts the middle sample of its window."""

    ARCHITECTURE = architectures.seq2point
    OWN_PARAMS: ClassVar = {"sequence_length": whole(99, least=30)}

    def lay_out(self, mains: Recording) -> Layout:
        length = self.params["sequence_length"]
        return Windows(mains, length, target=length // 2)


class TreeCNN(Network):
    """One node of TreeCNN: predicts an image of days by time of day."""

    ARCHITECTURE = architectures.treecnn
    LOSS = "mae"
    # An example is a whole tile, so there are few of them.
    OWN_PARAMS: ClassVar = {"n_epochs": whole(100), "patience": whole(20), "batch_size": whole(4)}

    def lay_out(self, mains: Recording) -> Layout:
        return DayImages(mains)

    def _extent(self) -> tuple[int | None, ...]:
        return None, None
