"""The paper preset against plain sklearn-crfsuite on REDD house 2: time, memory and objective.

Each contender runs from frames in to frames out, in a new process with the same imports.
"""

import argparse
import resource
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import pandas as pd

from experiments.crf_paper.houses import REDD_STATES, SEVEN_LOADS, read_redd
from experiments.crf_paper.plain_crfsuite import PlainCRFsuite
from experiments.crf_paper.validation import accuracies
from experiments.tasks import mains_frames, training_frames
from nilmtk_crf import LinearChainCRFDisaggregator

STATES = {name: REDD_STATES[name] for name in SEVEN_LOADS}
CONTENDERS: dict[str, dict[str, Any]] = {
    "paper preset": {},
    "paper preset, one core": {"n_jobs": 1},
    "paper preset, converged": {"max_iterations": 1000},
}

Row = dict[str, float]


def _peak_megabytes() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


@contextmanager
def _measured() -> Iterator[Row]:
    row: Row = {}
    wall, cpu, megabytes = time.perf_counter(), time.process_time(), _peak_megabytes()
    yield row
    row["wall s"], row["CPU s"] = time.perf_counter() - wall, time.process_time() - cpu
    row["peak MB"], row["added MB"] = _peak_megabytes(), _peak_megabytes() - megabytes


def read(path: Path, building: int | None, split: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    table = read_redd(path, building)
    train, test = table[table.index < split], table[table.index >= split]
    if train.empty or test.empty:
        raise ValueError(f"--split must lie between {table.index[0]} and {table.index[-1]}")
    return train, test


def plain(train: pd.DataFrame, test: pd.DataFrame) -> Row:
    with _measured() as row:
        model = PlainCRFsuite(STATES)
        model.fit(train)
        watts = model.predict(test)
    facts = {"weights": model.n_weights, "objective": model.objective}
    return row | facts | {"Acc": accuracies(test, watts, STATES)["Acc"]}


def preset(train: pd.DataFrame, test: pd.DataFrame, params: dict) -> Row:
    with _measured() as row:
        model: Any = LinearChainCRFDisaggregator({"preset": "paper", "states": STATES} | params)
        model.partial_fit(*training_frames(train, SEVEN_LOADS))
        (watts,) = model.disaggregate_chunk(mains_frames(test))
    facts = {"weights": model.model_.weights.size, "objective": model.model_.objectives[-1]}
    return row | facts | {"Acc": accuracies(test, watts, STATES)["Acc"]}


def _in_new_process(function: Callable, *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m experiments.crf_paper.speed", description=__doc__)
    parser.add_argument("file", type=Path, help="a NILMTK HDF5 file")
    parser.add_argument("--building", type=int, help="default: the only one, or house 2")
    parser.add_argument("--split", default="2011-04-28", help="training ends and testing begins")
    args = parser.parse_args(argv)

    # A child's peak memory starts from its parent's, so the parent never reads the file.
    data = _in_new_process(read, args.file, args.building, args.split)
    _in_new_process(preset, *data, {"max_iterations": 1})  # fills numba's cache
    rows = {"plain sklearn-crfsuite": _in_new_process(plain, *data)}
    rows |= {name: _in_new_process(preset, *data, params) for name, params in CONTENDERS.items()}
    table = pd.DataFrame(rows).T
    for clock in ("wall", "CPU"):
        table[f"{clock} speed-up"] = table[f"{clock} s"].iloc[0] / table[f"{clock} s"]
    formats = ["", ".1f", ".1f", ".0f", ".0f", ",.0f", ",.0f", ".2f", ".1f", ".1f"]
    print(table.to_markdown(floatfmt=formats))


if __name__ == "__main__":
    main()
