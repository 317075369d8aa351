"""Run methods on the tasks of a tasks.toml, through HDF5 files and NILMTK's API.

python -m experiments.compare DATA/tasks.toml --tasks redd1 --methods co crf mc --seeds 3
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from nilmtk.api import API

from experiments import methods
from experiments.ledger import remembered
from experiments.measuring import in_new_process, peak_mib
from experiments.tasks import Task, read_recording, read_tasks
from nilmtk_crf.support.quiet import quiet
from nilmtk_mc.datasets import write_dataset


def experiment(task: Task, folder: Path) -> dict[str, Any]:
    """The task as an experiment dict, without its methods. Recordings are converted once."""

    def part(recording: Path, window: tuple[str, str]) -> dict[str, Any]:
        path = folder / f"{recording.name}.h5"
        if not path.exists():
            write_dataset(read_recording(recording, task.timezone), path)
        building = {1: {"start_time": window[0], "end_time": window[1]}}
        return {"datasets": {task.name: {"path": str(path), "buildings": building}}}

    return {
        "power": {"mains": ["active"], "appliance": ["active"]},
        "sample_rate": task.period,
        "appliances": task.appliances,
        "train": part(task.file, task.train),
        "test": part(task.test_file, task.test) | {"metrics": []},
    }


def measure(task: Task, settings: dict[str, Any], method: str, seed: int) -> dict[str, Any]:
    source = {part: settings[part] for part in ("train", "test")}
    model = methods.make(method, seed=seed, signal_source=source)
    seconds = {"fit s": 0.0, "predict s": 0.0}

    def timed(label: str, function: Callable, *arguments: Any) -> Any:
        started = time.perf_counter()
        result = function(*arguments)
        seconds[label] += time.perf_counter() - started
        return result

    model.partial_fit = partial(timed, "fit s", model.partial_fit)
    model.disaggregate_chunk = partial(timed, "predict s", model.disaggregate_chunk)
    np.random.seed(seed)  # for NILMTK's own models
    with quiet():
        api = API(settings | {"methods": {method: model}})
    report = task.report(api.gt_overall, api.pred_overall[method])
    return report | seconds | {"peak MiB": peak_mib()}


def run_command(
    description: str,
    window: str,
    score: Callable[[Task, str, int], dict],
    arguments: list[str] | None,
) -> None:
    """Print the mean over seeds of `score(task, method, seed)`, for what the arguments choose."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("tasks_file", type=Path)
    parser.add_argument("--tasks", nargs="+", help="default: all")
    parser.add_argument("--methods", nargs="+", default=["co", "fhmm", "crf"], help=methods.HELP)
    parser.add_argument("--seeds", type=int, default=1, help="how many to average over")
    parser.add_argument("--ledger", type=Path, help="keep results in this file, and resume from it")
    parser.add_argument("--by-appliance", action="store_true", help="print each one's MAE too")
    args = parser.parse_args(arguments)
    try:
        tasks = read_tasks(args.tasks_file, args.tasks)
        for method in args.methods:
            methods.make(method)
    except (OSError, ValueError) as error:
        parser.error(str(error))

    rows = [
        remembered(
            args.ledger,
            {"task": task.name, "method": method, "seed": seed, "window": window},
            partial(score, task, method, seed),
        )
        for task in tasks
        for method in args.methods
        for seed in range(args.seeds)
    ]
    table = pd.DataFrame(rows).set_index(["task", "method"]).drop(columns=["seed", "window"])
    errors = pd.DataFrame(table.pop("by appliance").tolist(), table.index)
    for shown in [table, errors] if args.by_appliance else [table]:
        print(shown.groupby(["task", "method"], sort=False).mean().round(2).to_string(na_rep=""))


def main(arguments: list[str] | None = None) -> None:
    with TemporaryDirectory() as folder:

        def score(task: Task, method: str, seed: int) -> dict:
            return in_new_process(measure, task, experiment(task, Path(folder)), method, seed)

        run_command(__doc__, "test", score, arguments)


if __name__ == "__main__":
    main()
