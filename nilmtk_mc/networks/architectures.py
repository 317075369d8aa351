"""The layers of each network. Every one maps (batch, ..., signals) to (batch, ..., 1)."""

import random
from typing import Any

# Left out, this would come from the user's Keras settings.
SIGNALS_LAST = {"data_format": "channels_last"}


def dae(keras: Any, inputs: Any, dtype: str) -> Any:
    """Denoising autoencoder (Kelly and Knottenbelt, 2015), in NILMTK's form."""
    layers, window = keras.layers, inputs.shape[1]
    x = layers.Conv1D(8, 4, padding="same", dtype=dtype, **SIGNALS_LAST)(inputs)
    x = layers.Flatten(dtype=dtype, **SIGNALS_LAST)(x)
    for units in (8 * window, 128, 8 * window):
        x = layers.Dense(units, "relu", dtype=dtype)(x)
    x = layers.Reshape((window, 8), dtype=dtype)(x)
    return layers.Conv1D(1, 4, padding="same", dtype="float32", **SIGNALS_LAST)(x)


def gru(keras: Any, inputs: Any, dtype: str) -> Any:
    """Online GRU (Krystalakos, Nalmpantis and Vrakas, 2018)."""
    layers = keras.layers
    x = layers.Conv1D(16, 4, padding="same", activation="relu", dtype=dtype, **SIGNALS_LAST)(inputs)
    for units, whole_sequence in ((64, True), (128, False)):
        cell = layers.GRU(units, "relu", return_sequences=whole_sequence, dtype=dtype)
        x = layers.Bidirectional(cell, dtype=dtype)(x)
        x = _dropout(layers, 0.5, dtype)(x)
    x = layers.Dense(128, "relu", dtype=dtype)(x)
    return _one_point(layers, _dropout(layers, 0.5, dtype)(x))


def seq2point(keras: Any, inputs: Any, dtype: str) -> Any:
    """Sequence to point (Zhang et al., 2018), unpadded and with dropout as in nilmtk-contrib."""
    layers, x = keras.layers, inputs
    for filters, width in ((30, 10), (30, 8), (40, 6), (50, 5), (50, 5)):
        x = layers.Conv1D(filters, width, activation="relu", dtype=dtype, **SIGNALS_LAST)(x)
        if filters == 50:
            x = _dropout(layers, 0.2, dtype)(x)
    x = layers.Flatten(dtype=dtype, **SIGNALS_LAST)(x)
    x = layers.Dense(1024, "relu", dtype=dtype)(x)
    return _one_point(layers, _dropout(layers, 0.2, dtype)(x))


def treecnn(keras: Any, inputs: Any, dtype: str) -> Any:
    """One node of TreeCNN (Jia et al., 2019), on images of days by time of day."""
    layers = keras.layers

    def normalised(x: Any) -> Any:
        # Keras's default momentum needs more steps than a few images give.
        return layers.BatchNormalization(momentum=0.9, dtype=dtype)(x)

    options = {"dtype": dtype, **SIGNALS_LAST}
    x = normalised(layers.Conv2D(16, 7, padding="same", activation="relu", **options)(inputs))
    x = normalised(layers.Conv2D(32, 2, (2, 1), padding="same", **options)(x))
    # Cropping equals "same" padding here, which older Keras refuses on the torch back end.
    x = layers.Conv2DTranspose(16, 2, (2, 1), activation="relu", **options)(x)
    x = normalised(layers.Cropping2D(((0, 0), (0, 1)), **options)(x))
    return layers.Conv2DTranspose(1, 7, padding="same", dtype="float32", **SIGNALS_LAST)(x)


def _dropout(layers: Any, rate: float, dtype: str) -> Any:
    # Without a seed of its own, the torch back end draws from torch's global generator.
    return layers.Dropout(rate, seed=random.randint(1, 10**9), dtype=dtype)


def _one_point(layers: Any, x: Any) -> Any:
    return layers.Reshape((1, 1), dtype="float32")(layers.Dense(1, dtype="float32")(x))
