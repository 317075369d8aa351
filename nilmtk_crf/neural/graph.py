"""A Keras network as plain arrays, run by numpy: a saved model needs no TensorFlow."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from nilmtk_crf.support.saving import check_array

SETTINGS = ("strides", "dilation_rate", "size", "epsilon")
WIDEST = 64  # no stride or dilation of ours is larger, and a damaged one could fill the memory


@dataclass(frozen=True)
class Layer:
    kind: str  # the name of its class in Keras
    inputs: list[int]  # 0 is the network's input, and n the output of the nth layer
    weights: list[np.ndarray]  # in Keras's order
    settings: dict[str, float]

    def __post_init__(self) -> None:
        if self.kind not in OPERATIONS:
            raise ValueError(f"the network has a layer of the unknown kind {self.kind!r}.")
        if not all(0 < value <= WIDEST for value in self.settings.values()):
            raise ValueError(f"a layer of the network has the settings {self.settings}.")
        for weight in self.weights:
            check_array(weight, "the network's weights", np.shape(weight), np.float32)


def export(model: Any) -> list[Layer]:
    """The layers of a functional model with one input, whose last layer is its output."""
    numbers = {id(layer.output): number for number, layer in enumerate(model.layers)}
    layers = []
    for layer in model.layers[1:]:
        inputs = layer.input if isinstance(layer.input, list) else [layer.input]
        config = layer.get_config()
        settings = {key: np.ravel(config[key])[0].item() for key in SETTINGS if key in config}
        weights = [np.array(weight, np.float32) for weight in layer.get_weights()]
        sources = [numbers[id(tensor)] for tensor in inputs]
        layers.append(Layer(type(layer).__name__, sources, weights, settings))
    return layers


def run(layers: list[Layer], inputs: np.ndarray) -> np.ndarray:
    """The outputs, (samples, channels), for one sequence of whole strides."""
    values = [inputs]
    for layer in layers:
        given = (values[number] for number in layer.inputs)
        values.append(OPERATIONS[layer.kind](*given, *layer.weights, **layer.settings))
    return values[-1]


def _convolve(x: np.ndarray, kernel: np.ndarray, strides: int, dilation_rate: int) -> np.ndarray:
    padding = (len(kernel) - 1) * dilation_rate + 1 - strides
    padded = np.zeros((len(x) + padding, x.shape[1]), np.float32)
    padded[padding // 2 :][: len(x)] = x
    out = padded[: len(x) : strides] @ kernel[0]
    for tap in range(1, len(kernel)):
        out += padded[tap * dilation_rate :][: len(x) : strides] @ kernel[tap]
    return out


def _normalise(x: np.ndarray, *weights: np.ndarray, epsilon: float) -> np.ndarray:
    gain, offset, mean, variance = weights
    scale = gain / np.sqrt(variance + np.float32(epsilon))
    return x * scale + (offset - mean * scale)


OPERATIONS: dict[str, Callable[..., np.ndarray]] = {
    "Add": np.add,
    "BatchNormalization": _normalise,
    "Conv1D": _convolve,
    "Dense": lambda x, kernel, bias: x @ kernel + bias,
    "ReLU": lambda x: np.maximum(x, 0),
    "UpSampling1D": lambda x, size: np.repeat(x, size, axis=0),
}
