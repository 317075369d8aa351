"""What the defaults cost beside Seq2Point, LightGBM classifiers and each other, in one run.

python -m experiments.benchmarks.cost DATA/tasks.toml
"""

import argparse
from pathlib import Path

from experiments import compare, methods
from experiments.benchmarks import seq2point
from experiments.in_memory import building_of, run_on
from experiments.tasks import Task, read_tasks
from nilmtk_mc.experiment.runner import Run

RIVALS = {"ukdale2": ["mc", "lightgbm"], "ukdale1": ["mc"]}


def run_task(task: Task) -> Run:
    """One method after another, each on all cores."""
    train, test = (building_of(task.table(part), task.appliances) for part in ("train", "test"))
    entries = methods.entries(["crf", *RIVALS[task.name]])
    # A small run first, so that imports and compilation are not timed.
    small = building_of(task.table("train")[:600], task.appliances[:2])
    run_on([small], [small], methods=entries)
    return run_on([train], [test], methods=entries)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks_file", type=Path)
    parser.add_argument("--tasks", nargs="+", choices=RIVALS, default=list(RIVALS))
    args = parser.parse_args()
    for task in read_tasks(args.tasks_file, args.tasks):
        run = run_task(task)
        compare.show(task, run)
        seconds = run.times.set_index("method")[["fit_seconds", "predict_seconds"]]
        homes, n_rows = [task.table("train")], len(task.table("test"))
        seconds.loc["Seq2Point, scaled"] = seq2point.scaled_seconds(homes, task.appliances, n_rows)
        print(f"Seconds\n{seconds.round(2).to_string()}\n")
        seconds = seconds.set_axis(["fit", "predict"], axis=1).assign(both=seconds.sum(axis=1))
        multiples = (seconds / seconds.loc["crf"]).round(2).to_string()
        print(f"Time as a multiple of the CRF's\n{multiples}\n", flush=True)


if __name__ == "__main__":
    main()
