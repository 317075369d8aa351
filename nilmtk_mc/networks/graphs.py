"""Compiled Keras models, shared by all networks of one shape: compiling takes seconds."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from nilmtk_crf.host.quiet import quiet, seeded

MISSING_EXTRA = (
    "The networks need Keras and TensorFlow, which come with the extra 'networks': "
    "pip install '.[networks]' in the nilmtk-mc folder."
)


@dataclass(frozen=True)
class Shape:
    architecture: Callable[[Any, Any, str], Any]
    input_shape: tuple[int | None, ...]
    loss: str
    precision: str

    def build(self, seed: int) -> Any:
        keras = _keras()
        dtype = "mixed_bfloat16" if self.precision == "bfloat16" else "float32"
        with seeded(seed):  # layers draw their own seeds from Python's generator
            inputs = keras.Input(self.input_shape, dtype="float32")
            return keras.Model(inputs, self.architecture(keras, inputs, dtype))


_idle: defaultdict[Shape, list[Any]] = defaultdict(list)


@contextmanager
def borrow(shape: Shape) -> Iterator[Any]:
    """A compiled model for this thread alone. Its weights are whatever the last user left."""
    try:
        model = _idle[shape].pop()
    except IndexError:
        model = shape.build(seed=0)
        # Watts are heavy-tailed: unclipped, one batch with a kettle in it drowns the others.
        model.compile(_keras().optimizers.Adam(global_clipnorm=1.0), shape.loss, jit_compile=False)
        model.optimizer.build(model.trainable_variables)
    try:
        yield model
    finally:
        _idle[shape].append(model)


def reset(model: Any, shape: Shape, seed: int) -> None:
    """Give a borrowed model new random weights, dropout seeds and optimiser state."""
    keras = _keras()
    fresh_layers = shape.build(seed).layers
    for layer, fresh in zip(model.layers, fresh_layers, strict=True):
        for variable, value in zip(layer.variables, fresh.variables, strict=True):
            variable.assign(value)
    for variable in model.optimizer.variables:
        variable.assign(keras.ops.zeros_like(variable))


def require_keras() -> None:
    """Fail early, and without the seconds that importing takes."""
    backend = os.environ.get("KERAS_BACKEND", "tensorflow")
    if find_spec("keras") is None or (backend == "tensorflow" and find_spec(backend) is None):
        raise ImportError(MISSING_EXTRA)


@cache
def has_bfloat16() -> bool:
    """Whether the processor multiplies bfloat16 natively. Emulating it is slower than float32."""
    with suppress(OSError):
        flags = Path("/proc/cpuinfo").read_text().split()
        return "avx512_bf16" in flags or "amx_bf16" in flags
    return False


def get_weights(model: Any) -> list[np.ndarray]:
    return [np.array(weight) for weight in model.get_weights()]


@cache
def _keras() -> Any:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # TensorFlow greets on the process's standard error, below Python and whatever its log level.
    with quiet(), seeded(0), Path(os.devnull).open("w") as nowhere:
        standard_error = os.dup(2)
        os.dup2(nowhere.fileno(), 2)
        try:
            import keras
        finally:
            os.dup2(standard_error, 2)
            os.close(standard_error)
    return keras
