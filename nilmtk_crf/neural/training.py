"""Training the network on composite homes, which are drawn afresh for every step."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from nilmtk_crf.composite.homes import CompositeHomes, Mix
from nilmtk_crf.composite.parts import Parts
from nilmtk_crf.neural import graph
from nilmtk_crf.neural.architecture import Architecture, loss
from nilmtk_crf.neural.inputs import INPUTS_A_SIGNAL, network_inputs
from nilmtk_crf.neural.network import Network, watts_unit
from nilmtk_crf.recording import Recording
from nilmtk_crf.states import States
from nilmtk_crf.support import keras_models
from nilmtk_crf.support.progress import progress_bar
from nilmtk_crf.support.workers import stop_if_abandoned

MIX = Mix(lone_variety=0.7, real=0.25, absent=0.1, running=0.25, crowded=0.25)
STRIDE_SECONDS, STRIDES = 240, (2, 16)  # the fewest and the most samples in a stride
WINDOW = 96  # strides in a composite home
BATCH_ROWS, LEAST_WINDOWS = 9216, 8
BATCHES_AT_ONCE = 32  # drawing homes costs least in bulk
STEPS, FORTNIGHT = (2000, 4000), 14 * 86_400
LEARNING_RATE, WARM_UP = 0.005, 0.1  # the peak, and the share of the steps that leads to it
TUNING_RATE = 0.4  # of the peak, for a network that begins from another

# A network to begin from, and its column for each appliance that it knows.
First = tuple[Network, list[int | None]]


def steps_wanted(seconds: float) -> int:
    """A recording sixteen times as long gets twice the steps."""
    return int(np.clip(STEPS[0] * (seconds / FORTNIGHT) ** 0.25, *STEPS))


def train(
    mains: Recording,
    watts: np.ndarray,
    states: Sequence[States],
    n_steps: int,
    seed: int,
    verbose: bool,
    first: First | None,
) -> Network:
    parts = Parts.of(mains, watts, [own.bounds[0] if len(own) > 1 else np.inf for own in states])
    stride = int(np.clip(round(STRIDE_SECONDS / mains.period), *STRIDES))
    n_states = max(map(len, states))
    levels = np.column_stack([np.pad(own.levels, (0, n_states - len(own))) for own in states])
    per_watt = first[0].per_watt if first else np.maximum(np.abs(parts.per_watt), 1e-3)
    input_shape = WINDOW * stride, INPUTS_A_SIGNAL * len(per_watt)
    architecture = Architecture(len(states), n_states, stride)
    shape = keras_models.Shape(architecture, input_shape, loss, "float32")
    batches = _batches(parts, WINDOW * stride, per_watt, np.random.default_rng(seed))
    peak = LEARNING_RATE * (TUNING_RATE if first else 1)

    bar = progress_bar(verbose, total=n_steps, desc="Training the network")
    with bar, keras_models.borrow(shape) as model:
        keras_models.reset(model, shape, seed)
        if first:
            _begin_from(model, *first, levels)
        for progress in (np.arange(n_steps) + 0.5) / n_steps:
            stop_if_abandoned()
            inputs, true_watts = next(batches)
            share = min(progress / WARM_UP, (1 - progress) / (1 - WARM_UP))
            model.optimizer.learning_rate.assign(np.float32(peak * share))
            model.train_on_batch(inputs, _truth(true_watts, states, levels))
            bar.update()
        return Network(graph.export(model), per_watt, levels)


def _batches(
    parts: Parts, length: int, per_watt: np.ndarray, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Inputs and watts, each (batch, samples, columns), without end."""
    homes, size = CompositeHomes(parts, length, MIX), max(BATCH_ROWS // length, LEAST_WINDOWS)
    while True:
        mains, watts = homes.draw(BATCHES_AT_ONCE * size, rng)
        tables = network_inputs(mains, per_watt), watts
        yield from zip(*(x.reshape(BATCHES_AT_ONCE, size, length, -1) for x in tables), strict=True)


def _truth(watts: np.ndarray, states: Sequence[States], levels: np.ndarray) -> np.ndarray:
    """What `loss` takes, from watts of (batch, samples, appliances)."""
    truth = np.zeros((watts[..., 0].size, 2, *levels.shape), np.float32)
    for appliance, own in enumerate(states):
        column = watts[..., appliance].ravel()
        rows = np.flatnonzero(np.isfinite(column))
        labels = own.label(column[rows])
        level = own.levels[labels]
        truth[rows, 0, labels, appliance] = 1
        truth[rows, 1, labels, appliance] = (
            (column[rows] - level) / watts_unit(level) * (labels > 0)
        )
    return truth.reshape(*watts.shape[:2], 2, *levels.shape)


def _begin_from(model: Any, first: Network, columns: list[int | None], levels: np.ndarray) -> None:
    """Take over its weights. Each state is scored as the old state nearest to it was."""
    for layer, saved in zip(model.layers[1:-1], first.layers[:-1], strict=True):
        layer.set_weights(saved.weights)
    old = np.vstack(first.layers[-1].weights).reshape(-1, 2, *first.levels.shape)
    new = np.zeros((len(old), 2, *levels.shape), np.float32)
    for appliance, column in enumerate(columns):
        if column is not None:
            nearest = nearest_states(levels[:, appliance], first.levels[:, column])
            new[:, 0, :, appliance] = old[:, 0, nearest, column]
    *kernel, bias = new.reshape(len(new), -1)
    model.layers[-1].set_weights([np.array(kernel), bias])


def nearest_states(levels: np.ndarray, old_levels: np.ndarray) -> list[int]:
    """Off stays off, and each on state gets the nearest old one. Levels may end in zeros."""
    on = np.sqrt(np.trim_zeros(old_levels[1:], "b"))
    if not len(on):
        return [0] * len(levels)
    return [0, *(1 + int(np.abs(on - np.sqrt(level)).argmin()) for level in levels[1:])]
