"""The one training loop, and prediction, for every network."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from nilmtk_crf.dropouts import around_labels
from nilmtk_crf.recording import Recording
from nilmtk_crf.support import keras_models
from nilmtk_crf.support.workers import stop_if_abandoned
from nilmtk_mc.networks import sampling
from nilmtk_mc.networks.layouts import NO_ROW, ExampleIds, Layout

VALIDATION_PARTS, VALIDATION_STRETCHES = 7, 4  # a seventh of the rows decides when to stop
VALIDATION_NOISE = 0.2  # it holds few runs of the appliance, so a smaller rise means nothing
WARM_SHARE = 0.2  # of the epochs, for a network that starts from its parent's weights
WARM_RATE = 0.3  # of the learning rate, likewise


@dataclass(frozen=True)
class Scaling:
    offsets: np.ndarray  # (signals,)
    spreads: np.ndarray  # (signals,)
    watts: float  # the appliance's watts for an output of 1

    @classmethod
    def of(cls, mains: Recording, watts: np.ndarray) -> Scaling:
        spreads = mains.signals.std(axis=0, dtype=np.float64)
        return cls(
            mains.signals.mean(axis=0, dtype=np.float64).astype(np.float32),
            np.where(spreads > 0, spreads, 1).astype(np.float32),
            float(np.sqrt(np.nanmean(np.square(watts, dtype=np.float64)))),
        )


@dataclass(frozen=True)
class Trained:
    weights: list[np.ndarray]
    scaling: Scaling
    epochs: int


class Examples:
    """A recording as a network's batches."""

    def __init__(self, mains: Recording, layout: Layout, scaling: Scaling, size: int) -> None:
        self.layout, self._signals, self._scaling, self._size = layout, mains.signals, scaling, size

    def batches(self, examples: ExampleIds) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Scaled inputs, and the row of each output."""
        for start in range(0, len(examples), self._size):
            stop_if_abandoned()
            inputs, targets = self.layout.rows(np.asarray(examples[start : start + self._size]))
            scaled = (self._signals[inputs] - self._scaling.offsets) / self._scaling.spreads
            scaled[inputs == NO_ROW] = 0
            yield scaled, targets

    def predict(self, model: Any) -> np.ndarray:
        """Each row's watts: the mean of the outputs that cover it."""
        sums, counts = np.zeros((2, len(self._signals)), np.float32)
        for inputs, targets in self.batches(self.layout.covering):
            outputs, present = model.predict_on_batch(inputs)[..., 0], targets != NO_ROW
            np.add.at(sums, targets[present], outputs[present])
            np.add.at(counts, targets[present], np.float32(1))
        return np.maximum(np.nan_to_num(sums / counts * self._scaling.watts, posinf=0), 0)


class Labelled(Examples):
    """The same, with the appliance's watts. Epochs have at most `most` examples, if it is given."""

    def __init__(
        self,
        mains: Recording,
        watts: np.ndarray,
        layout: Layout,
        scaling: Scaling,
        size: int,
        most: int | None,
    ) -> None:
        super().__init__(mains, layout, scaling, size)
        self._watts, self._labelled = watts, ~np.isnan(watts)
        self._wanted = np.nan_to_num(watts / (scaling.watts or 1))
        self._most = most if most and most < len(layout.training) else None
        if self._most:
            self._chances = sampling.chances_of(layout, mains.mains, watts)

    def epoch(self, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, ...]]:
        """Batches of inputs, wanted outputs, and each output's weight in the loss."""
        if self._most:
            order, weights = sampling.draw(self.layout, self._chances, self._most, rng)
        else:
            order = rng.permutation(np.asarray(self.layout.training))
            weights = np.ones(len(order), np.float32)
        for number, (inputs, targets) in enumerate(self.batches(order)):
            present = (targets != NO_ROW) & self._labelled[targets]
            own = weights[number * self._size :][: self._size]
            yield inputs, self._wanted[targets][..., None], (present.T * own).T

    def error(self, model: Any, loss: Any) -> float:
        """A measure to compare epochs by: the loss on all rows, or on the same draw each time."""
        power = 2 if loss == "mse" else 1
        if not self._most:
            return np.nanmean(np.abs(self.predict(model) - self._watts) ** power)
        total = 0.0
        for inputs, wanted, weights in self.epoch(np.random.default_rng(0)):
            misses = np.abs(np.maximum(model.predict_on_batch(inputs), 0) - wanted)[..., 0]
            total += np.nan_to_num(np.sum(weights * misses**power, dtype=np.float64), nan=np.inf)
        return total


def train(
    shape: keras_models.Shape,
    lay_out: Callable[[Recording], Layout],
    mains: Recording,
    watts: np.ndarray,
    params: Mapping[str, Any],
    seed: int,
    parent: Trained | None,
) -> Trained:
    """Adam with a falling rate and early stopping. The last epoch that was not worse is kept."""
    mains, watts = around_labels(mains, watts)
    scaling = parent.scaling if parent else Scaling.of(mains, watts)
    held_out = validation_rows(watts)
    kept = ~held_out if not held_out.all() else held_out

    def examples(rows: np.ndarray, most: int | None) -> Labelled:
        part = mains.select(rows)
        return Labelled(part, watts[rows], lay_out(part), scaling, params["batch_size"], most)

    most = params["windows_per_epoch"]
    fitting = examples(kept, most)
    checking = examples(held_out, most and -(-most // (VALIDATION_PARTS - 1)))
    n_epochs = int(np.ceil(params["n_epochs"] * (WARM_SHARE if parent else 1)))
    first_rate = params["learning_rate"] * (WARM_RATE if parent else 1)
    rng = np.random.default_rng(seed)

    with keras_models.borrow(shape) as model:
        keras_models.reset(model, shape, seed)
        if parent:
            model.set_weights(parent.weights)
        best_error, best_epoch, best_weights = np.inf, 0, []
        for epoch in range(1, n_epochs + 1):
            model.optimizer.learning_rate.assign(
                first_rate * min(1, 3 * (n_epochs - epoch + 1) / (n_epochs + 2))
            )
            for batch in fitting.epoch(rng):
                model.train_on_batch(*batch)
            weights = keras_models.get_weights(model)
            if not all(np.isfinite(weight).all() for weight in weights):
                break  # it would predict zeros from now on, which can pass for a fair score
            error = checking.error(model, shape.loss)
            if error <= best_error * (1 + VALIDATION_NOISE):
                best_epoch, best_weights = epoch, weights
                best_error = min(error, best_error)
            elif epoch - best_epoch >= params["patience"]:
                break
    if not best_weights:
        raise ValueError(
            "A network's weights overflowed in its first epoch. Lower 'learning_rate'."
        )
    return Trained(best_weights, scaling, best_epoch)


def validation_rows(watts: np.ndarray) -> np.ndarray:
    """A mask of a few evenly spread, contiguous stretches: those with the most typical energy.

    Stretches in which the appliance is idle would reward a network that is always off.
    """
    labelled = ~np.isnan(watts)
    labels = watts[labelled]
    n_stretches = VALIDATION_PARTS * np.clip(len(labels) // 3000, 1, VALIDATION_STRETCHES)
    part = (np.arange(len(labels)) * n_stretches // len(labels) % VALIDATION_PARTS).astype(np.uint8)
    present = np.unique(part)
    distances = [abs(labels[part == number].mean() - labels.mean()) for number in present]
    latest_label = np.maximum(np.cumsum(labelled) - 1, 0)
    return (part == present[np.argmin(distances)])[latest_label]
