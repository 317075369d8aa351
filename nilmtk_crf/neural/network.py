"""A trained network: mains in, and for each appliance its states' scores and watts out."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from nilmtk_crf.neural import graph
from nilmtk_crf.neural.architecture import REACH
from nilmtk_crf.neural.inputs import network_inputs
from nilmtk_crf.recording import Recording
from nilmtk_crf.support.blas import one_blas_thread
from nilmtk_crf.support.saving import check_array

STRIDES_AT_ONCE = 1024  # so that the layers' values stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Network:
    layers: list[graph.Layer]
    per_watt: np.ndarray  # (signals,) the scale of each signal, where mains power has 1
    levels: np.ndarray  # (states, appliances) watts; 0 past an appliance's last state

    @property
    def stride(self) -> int:
        return int(max(layer.settings.get("strides", 1) for layer in self.layers))

    def predict(self, mains: Recording) -> tuple[np.ndarray, np.ndarray]:
        """Scores and watts, each (samples, states, appliances)."""
        inputs = network_inputs(mains, self.per_watt)
        # Strides follow the clock, so a row gets the same answer wherever its frame begins.
        phases = mains.start_times // round(mains.period * 1e9) % self.stride
        with one_blas_thread():
            parts = [self._run(inputs[run], p) for run, p in zip(mains.runs(), phases, strict=True)]
        outputs = np.concatenate(parts).reshape(len(mains), 2, *self.levels.shape)
        return outputs[:, 0], self.levels + outputs[:, 1] * watts_unit(self.levels)

    def _run(self, inputs: np.ndarray, phase: int) -> np.ndarray:
        padded = np.pad(inputs, [(phase, -(phase + len(inputs)) % self.stride), (0, 0)])
        size, margin = STRIDES_AT_ONCE * self.stride, REACH * self.stride
        parts = []
        for start in range(0, len(padded), size):
            before = min(start, margin)
            outputs = graph.run(self.layers, padded[start - before : start + size + margin])
            parts.append(outputs[before : before + size])
        return np.concatenate(parts)[phase : phase + len(inputs)]

    def export(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def restore(cls, tree: dict[str, Any], n_signals: int) -> Network:
        layers = [graph.Layer(**layer) for layer in tree["layers"]]
        network = cls(layers, tree["per_watt"], tree["levels"])
        check_array(network.per_watt, "the signals' scales", (n_signals,), np.float32)
        check_array(network.levels, "the network's levels", (None, None), np.float32)
        one = np.ones(1, int)
        trial = network.predict(Recording(np.zeros((1, n_signals), np.float32), one, one, one, 1))
        check_array(np.array(trial), "the network's outputs", np.shape(trial), np.float32)
        return network


def watts_unit(levels: np.ndarray) -> np.ndarray:
    """The watts by which an output of 1 moves a state from its level."""
    return levels / 2 + 20
