"""Run methods on the tasks of a tasks.toml, and print means and paired differences with intervals.

python -m experiments.compare DATA/tasks.toml --tasks redd1 --methods co crf mc --seeds 3
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from experiments import methods
from experiments.tasks import Task, Times, read_recording, read_tasks
from nilmtk_crf.host import metrics
from nilmtk_mc.datasets import write_dataset
from nilmtk_mc.experiment import run_experiment, tables
from nilmtk_mc.experiment.intervals import ALL, Intervals, intervals_of
from nilmtk_mc.experiment.runner import Run
from nilmtk_mc.experiment.scores import Tested, metrics_of, with_always_off
from nilmtk_mc.output import write_results


def experiment(task: Task, folder: Path) -> dict[str, Any]:
    """The task as an experiment dict, without its methods."""
    return training(task, folder) | {"test": _stage(task, [task.test_file], task.test, folder)}


def training(task: Task, folder: Path) -> dict[str, Any]:
    """The same without "test". Each recording is converted once, into `folder`."""
    train = _stage(task, task.files, task.train, folder)
    on_watts = {name: watts for name, watts in task.on_watts.items() if name in task.appliances}
    settings = {"sample_rate": task.period, "appliances": task.appliances, "on_watts": on_watts}
    return settings | {"train": train}


def intervals(task: Task, run: Run) -> Intervals:
    """MAE, F1 and SAE at the task's thresholds, and He et al.'s Acc and TAcc in per cent."""
    states = task.scoring_states()
    each = metrics_of(["mae", "f1", "sae"], task.on_watts)
    each["Acc"] = lambda *watts: 100 * metrics.right_states(watts[0], watts[1], states).mean()
    found = intervals_of(run.by_seed, each)
    all_right = {
        seed: {key: _all_right(tested, states) for key, tested in buildings.items()}
        for seed, buildings in run.by_seed.items()
    }
    total = intervals_of(all_right, {"TAcc": lambda _, right: 100 * right.mean()})
    means = pd.concat(
        [found.means, total.means[total.means["appliance"] == ALL]], ignore_index=True
    )
    in_per_cent = means["metric"].isin(["Acc", "TAcc"])
    means.loc[in_per_cent, ["low", "high"]] = means.loc[in_per_cent, ["low", "high"]].clip(0, 100)
    return Intervals(means, pd.concat([found.differences, total.differences]), found.statement)


def run_command(
    description: str, settings: Callable[[Task, Path], dict], arguments: list[str] | None
) -> None:
    """Run the study that `settings` makes of each task that the arguments choose."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("tasks_file", type=Path)
    parser.add_argument("--tasks", nargs="+", help="default: all")
    parser.add_argument("--methods", nargs="+", default=["co", "fhmm", "crf"], help=methods.HELP)
    parser.add_argument("--seeds", type=int, default=1, help="how many to average over")
    parser.add_argument("--cache", type=Path, help="a folder of finished jobs to resume from")
    parser.add_argument("--output", type=Path, help="a folder for each task's tables and report")
    parser.add_argument("--jobs", type=int, help="models at once; with 1, each has all the cores")
    parser.add_argument("--by-appliance", action="store_true", help="print each one's scores too")
    args = parser.parse_args(arguments)
    try:
        study = {"methods": methods.entries(args.methods), "seeds": args.seeds}
        with TemporaryDirectory() as folder:
            for task in read_tasks(args.tasks_file, args.tasks):
                own = settings(task, Path(folder)) | study
                run = run_experiment(own, cache_dir=args.cache, n_jobs=args.jobs)
                show(task, run, args.by_appliance)
                if args.output:
                    write_results(run, args.output / task.name, task.name)
    except (OSError, ValueError) as error:
        parser.error(str(error))


def show(task: Task, run: Run, by_appliance: bool = False) -> None:
    found = intervals(task, run)
    shown = [*tables.overview(found), *(tables.by_appliance(found) if by_appliance else ())]
    texts = map(tables.as_text, [*shown, tables.times(run)])
    print(f"== {task.name}", *texts, found.statement, sep="\n\n", end="\n\n", flush=True)


def _stage(task: Task, recordings: list[Path], window: Times, folder: Path) -> dict[str, Any]:
    datasets = {}
    for recording in recordings:
        path = folder / f"{recording.name}.h5"
        if not path.exists():
            write_dataset(read_recording(recording, task.timezone), path)
        building = {"start_time": window[0], "end_time": window[1]}
        datasets[recording.name] = {"path": path, "buildings": {1: building}}
    return {"datasets": datasets}


def _all_right(tested: Tested, states: metrics.Bounds) -> Tested:
    """As one appliance, whose prediction is 1 where every appliance's state is right."""
    truth, known = tested.truth, tested.truth.notna().all(axis=1)
    right = {
        method: pd.DataFrame({n: metrics.right_states(truth[n], watts[n], states) for n in truth})
        for method, watts in with_always_off(tested).items()
    }
    predictions = {method: own.all(axis=1).to_frame("every") for method, own in right.items()}
    return tested._replace(
        truth=known.astype(float).where(known).to_frame("every"), predictions=predictions
    )


def main(arguments: list[str] | None = None) -> None:
    run_command(__doc__, experiment, arguments)


if __name__ == "__main__":
    main()
