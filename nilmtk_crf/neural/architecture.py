"""The network's layers and its loss, defined here alone. `graph.py` exports whatever they are."""

from dataclasses import dataclass
from typing import Any

FINE, COARSE = 32, 64  # channels at the sample period, and after the stride
DILATIONS = (1, 2, 4, 8, 16, 1)
REACH = sum(DILATIONS) + 8  # strides; no output depends on an input further away
WATTS_WEIGHT = 3.0  # beside the cross-entropy


@dataclass(frozen=True)
class Architecture:
    """A fully convolutional model. For each sample, appliance and state: a score, and watts."""

    n_appliances: int
    n_states: int
    stride: int

    def __call__(self, keras: Any, inputs: Any, dtype: str) -> Any:
        layers = keras.layers

        def convolved(x: Any, channels: int, width: int = 3, **steps: int) -> Any:
            layout = {"padding": "same", "data_format": "channels_last", **steps}
            x = layers.Conv1D(channels, width, use_bias=False, dtype=dtype, **layout)(x)
            return layers.ReLU(dtype=dtype)(layers.BatchNormalization(-1, 0.95, dtype=dtype)(x))

        def residual(x: Any, dilation: int = 1) -> Any:
            return layers.Add(dtype=dtype)([x, convolved(x, x.shape[-1], dilation_rate=dilation)])

        fine = residual(residual(convolved(inputs, FINE, 5)), 2)
        coarse = convolved(fine, COARSE, self.stride, strides=self.stride)
        for dilation in DILATIONS:
            coarse = residual(coarse, dilation)
        context = layers.Dense(FINE, dtype=dtype)(coarse)
        context = layers.UpSampling1D(self.stride, dtype=dtype)(context)
        x = residual(residual(layers.Add(dtype=dtype)([fine, context])))
        n_outputs = 2 * self.n_appliances * self.n_states
        return layers.Dense(n_outputs, kernel_initializer="zeros", dtype="float32")(x)


def loss(truth: Any, outputs: Any) -> Any:
    """Cross-entropy of the states, and the absolute error of the true state's watts.

    `truth` is (batch, samples, 2, states, appliances): the true state as a one, or no one where
    there is no label, and the watts in that state's unit.
    """
    from keras import ops

    outputs = ops.reshape(outputs, ops.shape(truth))
    surprise = -ops.log_softmax(outputs[:, :, 0], axis=2)
    error = ops.abs(outputs[:, :, 1] - truth[:, :, 1])
    return ops.sum(truth[:, :, 0] * (surprise + WATTS_WEIGHT * error), axis=(2, 3))
