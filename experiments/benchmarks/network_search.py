"""A GBA search with Seq2Point, against training the same sub-models with stock `model.fit`.

python -m experiments.benchmarks.network_search DATA/tasks.toml redd1
"""

import argparse
from pathlib import Path
from typing import Any

import keras
import numpy as np
import pandas as pd

from experiments.baselines import complete_rows
from experiments.mc_paper.protocols import of_task
from experiments.measuring import measured
from experiments.tasks import read_tasks
from nilmtk_crf.recording import Recording
from nilmtk_crf.support.workers import Workers
from nilmtk_mc import MCNILM, Seq2Point
from nilmtk_mc.chaining.chains import ChainRunner, nodes_of
from nilmtk_mc.chaining.scoring import Scorer
from nilmtk_mc.networks.training import Examples, Scaling, validation_rows
from nilmtk_mc.searches import gba

NETWORK = Seq2Point({"precision": "float32"})


class StockNetwork:
    """The same layers, scaling and validation rows; from scratch, in float32, on all cores."""

    is_second_pass = builds_on_lone = False

    def __init__(self, mains: Recording, watts: np.ndarray, seed: int) -> None:
        self.scaling, held_out = Scaling.of(mains, watts), validation_rows(watts)
        fitting, checking = (
            (self._windows(mains.select(rows)), watts[rows, None, None] / self.scaling.watts)
            for rows in (~held_out, held_out)
        )
        self.model = NETWORK.shape().build(seed)
        self.model.compile("adam", "mse")
        params = NETWORK.params
        stop = keras.callbacks.EarlyStopping(patience=params["patience"], restore_best_weights=True)
        options = {"validation_data": checking, "callbacks": [stop], "verbose": 0}
        self.model.fit(*fitting, params["batch_size"], params["n_epochs"], **options)

    def _windows(self, mains: Recording) -> np.ndarray:
        examples = Examples(mains, NETWORK.lay_out(mains), self.scaling, len(mains))
        return next(examples.batches(range(len(mains))))[0]

    def predict_after(self, mains: Recording, before: list, *_: object) -> np.ndarray:
        windows = self._windows(mains.without(before))
        outputs = self.model.predict(windows, NETWORK.params["batch_size"], verbose=0)
        return np.maximum(outputs.ravel() * np.float32(self.scaling.watts), 0)


class StockPool:
    second_passes = ()

    def __init__(self, mains: Recording, watts: np.ndarray) -> None:
        self.mains, self.watts, self.seconds = mains, watts, 0.0
        self.models: dict = {}

    def train(self, nodes: list) -> None:
        for removed, target in sorted(set(nodes) - self.models.keys()):
            residual = self.mains.without([self.watts[:, appliance] for appliance in removed])
            with measured() as row:
                network = StockNetwork(residual, self.watts[:, target], seed=len(self.models))
            self.models[removed, target] = network
            self.seconds += row["wall s"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks_file", type=Path)
    parser.add_argument("task")
    args = parser.parse_args()
    protocol = of_task(read_tasks(args.tasks_file, [args.task])[0])
    (mains, watts), n = protocol.test, len(protocol.appliances)

    model = MCNILM({"sub_model": "seq2point", "search": "gba", "refit": False})
    with measured() as row:
        model.fit_arrays(protocol.appliances, *protocol.known)
    error = np.nanmean(np.abs(model.predict_arrays(mains) - watts))
    rows = {"MCNILM, whole search": (model.n_sub_models_, row["wall s"], error)}

    train, search = protocol.train_and_search()
    pool: Any = StockPool(*complete_rows(*train))
    chains = gba.choose(Scorer(pool, *search, "mae", [0] * n, Workers(1)), n, n)
    pool.train(nodes_of(chains))
    predicted = np.column_stack(ChainRunner(pool.models, mains, Workers(1)).run(chains))
    error = np.nanmean(np.abs(predicted - watts))
    rows["model.fit, training alone"] = (len(pool.models), pool.seconds, error)
    print(pd.DataFrame(rows, ["sub-models", "seconds", "test MAE"]).T.round(2).to_string())


if __name__ == "__main__":
    main()
