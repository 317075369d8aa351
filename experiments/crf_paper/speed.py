"""The paper preset against plain sklearn-crfsuite on REDD house 2: time, memory and objective.

Each contender runs from frames in to frames out, in a new process with the same imports.
"""

import argparse
from pathlib import Path
from typing import Any

import pandas as pd

from experiments.crf_paper.houses import REDD_STATES, SEVEN_LOADS, read_redd
from experiments.crf_paper.plain_crfsuite import PlainCRFsuite
from experiments.crf_paper.validation import accuracies
from experiments.measuring import in_new_process, measured
from experiments.tasks import mains_frames, training_frames
from nilmtk_crf import LinearChainCRFDisaggregator

STATES = {name: REDD_STATES[name] for name in SEVEN_LOADS}
CONTENDERS: dict[str, dict[str, Any]] = {
    "paper preset": {},
    "paper preset, one core": {"n_jobs": 1},
    "paper preset, converged": {"max_iterations": 1000},
}

Row = dict[str, float]


def read(path: Path, building: int | None, split: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    table = read_redd(path, building)
    train, test = table[table.index < split], table[table.index >= split]
    if train.empty or test.empty:
        raise ValueError(f"--split must lie between {table.index[0]} and {table.index[-1]}")
    return train, test


def plain(train: pd.DataFrame, test: pd.DataFrame) -> Row:
    with measured() as row:
        model = PlainCRFsuite(STATES)
        model.fit(train)
        watts = model.predict(test)
    facts = {"weights": model.n_weights, "objective": model.objective}
    return row | facts | {"Acc": accuracies(test, watts, STATES)["Acc"]}


def preset(train: pd.DataFrame, test: pd.DataFrame, params: dict) -> Row:
    with measured() as row:
        model: Any = LinearChainCRFDisaggregator({"preset": "paper", "states": STATES} | params)
        model.partial_fit(*training_frames(train, SEVEN_LOADS))
        (watts,) = model.disaggregate_chunk(mains_frames(test))
    (chain,) = model.model_.chains
    facts = {"weights": chain.weights.size, "objective": chain.objectives[-1]}
    return row | facts | {"Acc": accuracies(test, watts, STATES)["Acc"]}


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m experiments.crf_paper.speed", description=__doc__)
    parser.add_argument("file", type=Path, help="a NILMTK HDF5 file")
    parser.add_argument("--building", type=int, help="default: the only one, or house 2")
    parser.add_argument("--split", default="2011-04-28", help="training ends and testing begins")
    args = parser.parse_args(argv)

    data = read(args.file, args.building, args.split)
    in_new_process(preset, *data, {"max_iterations": 1})  # fills numba's cache
    rows = {"plain sklearn-crfsuite": in_new_process(plain, *data)}
    rows |= {name: in_new_process(preset, *data, params) for name, params in CONTENDERS.items()}
    table = pd.DataFrame(rows).T
    for clock in ("wall", "CPU"):
        table[f"{clock} speed-up"] = table[f"{clock} s"].iloc[0] / table[f"{clock} s"]
    print(table.round(2).to_string())


if __name__ == "__main__":
    main()
