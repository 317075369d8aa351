"""Compiled Keras models, shared by all networks of one shape: compiling takes seconds."""

import io
import logging
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from nilmtk_crf.support.quiet import quiet, seeded

BACKENDS = ("tensorflow", "torch", "jax")
RETRACING = re.compile("one_step_on_data.* triggered tf.function retracing")
MISSING_EXTRA = (
    "The networks need Keras and TensorFlow, which come with the extra 'networks': "
    "pip install '.[networks]' in the nilmtk-mc folder. For PyTorch, set KERAS_BACKEND=torch."
)


@dataclass(frozen=True)
class Shape:
    architecture: Callable[[Any, Any, str], Any]
    input_shape: tuple[int | None, ...]
    loss: str | Callable[[Any, Any], Any]
    precision: str

    def build(self, seed: int) -> Any:
        keras = _keras()
        dtype = "mixed_bfloat16" if self.precision == "bfloat16" else "float32"
        with seeded(seed):  # layers draw their own seeds from Python's generator
            inputs = keras.Input(self.input_shape, dtype="float32")
            return keras.Model(inputs, self.architecture(keras, inputs, dtype))

    def compiled(self) -> Any:
        model = self.build(seed=0)
        # Watts are heavy-tailed: unclipped, one batch with a kettle in it drowns the others.
        optimizer = _keras().optimizers.Adam(global_clipnorm=1.0)
        # Only JAX needs this: without it, each step is hundreds of separate calls from Python.
        jit = backend() == "jax"
        # A global float16 policy would add a loss scale, which `reset` would set to zero.
        model.compile(optimizer, self.loss, jit_compile=jit, auto_scale_loss=False)
        model.optimizer.build(model.trainable_variables)
        return model


@lru_cache(maxsize=4)  # one chain may hold all four kinds of network
def idle_models(shape: Shape) -> list[Any]:
    """The compiled models that no thread is using. Those of older shapes are freed."""
    return []


@contextmanager
def borrow(shape: Shape) -> Iterator[Any]:
    """A compiled model for this thread alone. Its weights are whatever the last user left."""
    idle = idle_models(shape)
    try:
        model = idle.pop()
    except IndexError:
        model = shape.compiled()
    try:
        yield model
    finally:
        idle.append(model)


def reset(model: Any, shape: Shape, seed: int) -> None:
    """Give a borrowed model new random weights, dropout seeds and optimiser state."""
    keras = _keras()
    fresh_layers = shape.build(seed).layers
    for layer, fresh in zip(model.layers, fresh_layers, strict=True):
        for variable, value in zip(layer.variables, fresh.variables, strict=True):
            variable.assign(value)
    for variable in model.optimizer.variables:
        variable.assign(keras.ops.zeros(variable.shape, variable.dtype))


def require_keras() -> None:
    """Fail early, and without the seconds that importing takes."""
    if not (find_spec("keras") and any(map(find_spec, BACKENDS))):
        raise ImportError(MISSING_EXTRA)


def backend() -> str:
    return _keras().backend.backend()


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
        except ModuleNotFoundError as error:  # the back end that Keras is set to
            raise ImportError(MISSING_EXTRA) from error
        finally:
            os.dup2(standard_error, 2)
            os.close(standard_error)
    _mend_tensorflow_log()
    return keras


def _mend_tensorflow_log() -> None:
    log = logging.getLogger("tensorflow")
    # Imported while muted, TensorFlow would write to the muted stream for ever.
    log.handlers = [h for h in log.handlers if not isinstance(getattr(h, "stream", 0), io.StringIO)]
    # It takes five threads, each compiling its own model once, for one model compiled five times.
    log.addFilter(lambda record: not RETRACING.search(record.getMessage()))
