"""Many networks trained at once on a GPU, which one of them is far too small to fill.

Each has the first weights, windows, dropout and stopping rule that it would have on its own.
JAX maps Keras's training step over all of them, and a whole epoch is one call.
"""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from functools import partial
from typing import Any, ClassVar

import jax
import numpy as np

from nilmtk_crf.recording import Recording
from nilmtk_crf.support import keras_models
from nilmtk_crf.support.params import is_whole
from nilmtk_crf.support.workers import derive_seed, stop_if_abandoned
from nilmtk_mc.chaining.cache import Cache, fingerprint
from nilmtk_mc.networks.layouts import NO_ROW, ExampleIds
from nilmtk_mc.networks.training import Examples, Scaling, Trained, Training
from nilmtk_mc.submodels.interface import Recipe
from nilmtk_mc.submodels.network import LinkNetwork

PREDICTED_AT_ONCE = 16_384  # windows

_turn = threading.Lock()  # so that threads do not each compile the same function
_threads = ThreadPoolExecutor()  # numpy draws windows more slowly than a GPU trains on them
_by_shape: dict[keras_models.Shape, Compiled] = {}


def in_lockstep(recipe: Recipe, at_once: int, store: Cache | None) -> Recipe:
    """The recipe, with links that wait to be trained until one of them has to predict."""
    params = recipe.build("any", 0).model.params  # type: ignore[attr-defined]
    if not is_whole(at_once, 1):
        raise ValueError("'lockstep' is a number of networks.")
    if keras_models.backend() != "jax":
        raise ValueError("'lockstep' needs KERAS_BACKEND=jax.")
    if recipe.needs_parent or "sequence_length" not in params:
        raise ValueError("'lockstep' trains the DAE, the GRU and Seq2Point, from scratch.")
    if (params["windows_per_epoch"] or 0.5) % params["batch_size"]:
        raise ValueError("'lockstep' needs a 'windows_per_epoch' that 'batch_size' divides.")
    shared = {"at_once": at_once, "store": store, "lock": threading.Lock()}
    return replace(recipe, adapter=type("Link", (Link,), shared | {"waiting": []}))


class Link(LinkNetwork):
    # The links of one study share these.
    at_once: int
    store: Cache | None
    waiting: list[Link]
    lock: Any

    training: Training
    trained: Trained

    def fit(self, mains: Recording, watts: np.ndarray, parent: Any) -> None:
        self._key = [self.identity(), fingerprint(mains), fingerprint(watts)]
        if self.store and self.store.entry(self._key).load(self.restore):
            return
        # An epoch is drawn as one batch, which the GPU takes apart.
        params = self.model.params | {"batch_size": self.model.params["windows_per_epoch"]}
        self.own_seed = derive_seed(self.seed, self.appliance)
        self.training = Training(self.model.lay_out, mains, watts, params, self.own_seed, None)
        self.waiting.append(self)

    def predict(self, mains: Recording, unbiased: bool) -> np.ndarray:
        with self.lock:
            while self.waiting:
                _train(self.waiting[: self.at_once])
                del self.waiting[: self.at_once]
        entry = self.store and self.store.entry([self._key, fingerprint(mains)])
        found: list[np.ndarray] = []
        if not (entry and entry.load(found.append)):
            examples = OnDevice(mains, self.model, self.trained.scaling)
            found.append(examples.predict(Runner(self.model.shape(), self.trained.weights)))
            if entry:
                entry.write(found[0])
        return found[0]

    def finish(self) -> None:
        self.trained = self.training.result()
        del self.training
        if self.store:
            self.store.entry(self._key).write(self.export())

    def export(self) -> Any:
        return asdict(self.trained)

    def restore(self, tree: Any) -> None:
        self.trained = Trained(tree["weights"], Scaling(**tree["scaling"]), tree["epochs"])


def _train(links: list[Link]) -> None:
    first = links[0]
    shape, size = first.model.shape(), first.model.params["batch_size"]
    compiled = _compiled(shape)

    def stacked(trees: list[Any]) -> Any:
        # Copies fill a short group, since another size would have to be compiled.
        trees = trees + trees[:1] * (first.at_once - len(trees))
        return jax.tree.map(lambda *arrays: np.stack(arrays), *trees)

    def draw(link: Link) -> Any:
        (epoch,) = link.training.epoch()
        if len(epoch[0]) < first.model.params["windows_per_epoch"]:
            raise ValueError("'windows_per_epoch' is more than there are windows to train on.")
        return [array.reshape(-1, size, *array.shape[1:]) for array in epoch]

    def goes_on(weights: list[np.ndarray], place: int) -> bool:
        runner = Runner(shape, [weight[place] for weight in weights])
        return links[place].training.goes_on(runner, shape.loss)

    state = stacked([compiled.first_state(link.own_seed) for link in links])
    running = list(range(len(links)))
    for rate in first.training.rates:
        stop_if_abandoned()
        batches = jax.device_put(stacked(list(_threads.map(draw, links))))
        with _turn:
            state = compiled.epoch(state, batches, np.float32(rate))
        verdicts = _threads.map(partial(goes_on, jax.device_get(state[0])), running)
        running = [place for place, verdict in zip(running, verdicts, strict=True) if verdict]
        if not running:
            break
    list(_threads.map(Link.finish, links))


class Compiled:
    """A network's training and prediction, as functions of its weights."""

    def __init__(self, shape: keras_models.Shape) -> None:
        self._shape, self._model = shape, shape.compiled()
        self._dropout = [np.array(seed) for seed in self._model.non_trainable_variables]
        self.epoch = jax.jit(jax.vmap(self._epoch, in_axes=(0, 0, None)))
        self.outputs = jax.jit(self._outputs)

    def first_state(self, seed: int) -> Any:
        """Keras's state: the weights, the seeds of dropout, and Adam's and the loss's sums."""
        with jax.default_device(jax.devices("cpu")[0]):  # no waiting for the GPU
            fresh = self._shape.build(seed)
            drawn = fresh.trainable_variables, fresh.non_trainable_variables
            sums = self._model.optimizer.variables, self._model.metrics_variables
            return (
                *([np.array(variable) for variable in own] for own in drawn),
                *([np.zeros(variable.shape, variable.dtype) for variable in own] for own in sums),
            )

    def _epoch(self, state: Any, batches: Any, rate: Any) -> Any:
        weights, dropout, adam, losses = state
        optimizer = self._model.optimizer
        adam = [
            rate if variable is optimizer.learning_rate else value
            for variable, value in zip(optimizer.variables, adam, strict=True)
        ]

        def step(state: Any, batch: Any) -> Any:
            return self._model.train_step(state, tuple(batch))[1], None

        return jax.lax.scan(step, (weights, dropout, adam, losses), batches)[0]

    def _outputs(self, weights: Any, inputs: Any) -> Any:
        return self._model.stateless_call(weights, self._dropout, inputs, training=False)[0]


def _compiled(shape: keras_models.Shape) -> Compiled:
    with _turn:
        if shape not in _by_shape:
            _by_shape[shape] = Compiled(shape)
        return _by_shape[shape]


class Runner:
    """Stands in for a Keras model with these weights."""

    def __init__(self, shape: keras_models.Shape, weights: list[np.ndarray]) -> None:
        self._compiled, self._weights = _compiled(shape), weights
        self._on_device = jax.device_put(weights)

    def get_weights(self) -> list[np.ndarray]:
        return self._weights

    def predict_on_batch(self, inputs: Any) -> np.ndarray:
        with _turn:
            outputs = self._compiled.outputs(self._on_device, inputs)
        return np.array(outputs)


class OnDevice(Examples):
    """Windows that the GPU cuts out of mains itself. All residuals have theirs at the same rows."""

    _rows: ClassVar[dict[Any, list[tuple[Any, np.ndarray]]]] = {}

    def __init__(self, mains: Recording, network: Any, scaling: Scaling) -> None:
        super().__init__(mains, network.lay_out(mains), scaling, PREDICTED_AT_ONCE)
        self._key = network.shape(), mains.lengths.tobytes()

    def batches(self, examples: ExampleIds) -> Any:
        if self._key not in self._rows:
            starts = range(0, len(examples), self._size)
            self._rows[self._key] = [self._full(examples[at : at + self._size]) for at in starts]
        scaled = jax.device_put((self._signals - self._scaling.offsets) / self._scaling.spreads)
        for inputs, targets in self._rows[self._key]:
            yield jax.numpy.take(scaled, inputs, axis=0), targets

    def _full(self, examples: ExampleIds) -> tuple[Any, np.ndarray]:
        """The rows of a batch, filled up to the one size that is compiled."""
        inputs, targets = self.layout.rows(np.resize(np.asarray(examples), self._size))
        targets[len(examples) :] = NO_ROW
        return jax.device_put(inputs), targets
