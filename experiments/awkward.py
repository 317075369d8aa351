"""What the faults of ordinary homes cost: each task again, with one thing altered.

python -m experiments.awkward DATA/tasks.toml --tasks ukdale2 redd1 refit2 --seeds 3
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from experiments import methods
from experiments.tasks import Task, mains_frames, read_tasks, training_frames

Alteration = Callable[[pd.DataFrame, np.random.Generator], pd.DataFrame]

AS_RECORDED = "as recorded"


def rows_missing(table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    return table[rng.random(len(table)) > 0.1]


def cycling_load(table: pd.DataFrame, rng: np.random.Generator, watts: float) -> pd.DataFrame:
    """A simulated load that runs for 20 minutes in every hour."""
    minutes = (table.index - table.index[0]).total_seconds() / 60 + rng.uniform(0, 60)
    return table.assign(mains=table["mains"] + watts * (minutes % 60 < 20))


def solar(table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Mains net of 3 kW of simulated panels, under clouds that change every 20 minutes or so."""
    minutes = (table.index - table.index[0]).total_seconds() / 60
    hours = table.index.hour + table.index.minute / 60 + table.index.second / 3600
    clear_sky = np.maximum(np.sin((hours - 6) / 12 * np.pi), 0)
    memory = np.exp(-1 / 20)
    weather = lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=int(minutes[-1]) + 2))
    sun = np.clip(0.7 + 0.25 * np.interp(minutes, np.arange(len(weather)), weather), 0.1, 1)
    return table.assign(mains=table["mains"] - 3000 * clear_sky * sun)


def plug_dropouts(plug: pd.Series, rng: np.random.Generator) -> pd.Series:
    return plug.mask(rng.random(len(plug)) < 0.05)


def late_plug(plug: pd.Series, rng: np.random.Generator, minutes: int) -> pd.Series:
    return plug.shift(minutes, freq="min").reindex(plug.index)


def spikes(plug: pd.Series, rng: np.random.Generator) -> pd.Series:
    return plug.mask(rng.permutation(len(plug)) < 5, 65535)


PLUG_FAULTS: dict[str, Callable[[pd.Series, np.random.Generator], pd.Series]] = {
    "5% of each plug's rows missing": plug_dropouts,
    "each plug 2 minutes late": partial(late_plug, minutes=2),
    "each plug an hour late": partial(late_plug, minutes=60),
    "five spikes in each plug": spikes,
}


def alterations_in_test(training: pd.DataFrame) -> dict[str, Alteration]:
    """What happens to the test mains. `training` gives the size of each large appliance."""
    sizes = {f"{kw} kW": 1000.0 * kw for kw in (1, 2, 3, 4)}
    for name, watts in training.items():
        if (watts > 1000).any():
            sizes[f"the size of the {name}"] = watts[watts > 1000].median()
    loads = {f"cycling load, {size}": partial(cycling_load, watts=w) for size, w in sizes.items()}
    return {"10% of test rows missing": rows_missing, **loads, "3 kW of solar": solar}


def errors(task: Task, method: str, seed: int, retrain: bool) -> Iterator[dict[str, Any]]:
    """Each appliance's test MAE under each alteration, and what always-off has on those rows."""
    rng = np.random.default_rng(seed)
    train, test, names = task.table("train"), task.table("test"), task.appliances

    def fitted(table: pd.DataFrame) -> Any:
        model = methods.make(method, seed=seed)
        model.partial_fit(*training_frames(table, names))
        return model

    def scored(alteration: str, model: Any, table: pd.DataFrame) -> Iterator[dict[str, Any]]:
        (predicted,) = model.disaggregate_chunk(mains_frames(table))
        for name in names:
            key = {"alteration": alteration, "task": task.name, "seed": seed, "appliance": name}
            error = (predicted[name] - table[name]).abs().mean()
            yield key | {"MAE": error, "always off": table[name].mean()}

    model = fitted(train)
    yield from scored(AS_RECORDED, model, test)
    for title, alter in alterations_in_test(train[names]).items():
        yield from scored(title, model, alter(test, rng))
    if not retrain:
        return
    yield from scored("10% of training rows missing", fitted(rows_missing(train, rng)), test)
    for title, fault in PLUG_FAULTS.items():
        faulty = train.assign(**{name: fault(train[name], rng) for name in names})
        try:
            yield from scored(title, fitted(faulty), test)
        except ValueError as refusal:
            print(f"{task.name}, {title}, seed {seed}: {refusal}")


def summary(rows: pd.DataFrame) -> pd.DataFrame:
    """Mean MAE by task, its multiple of that as recorded, and the appliance nearest to failing."""
    keys = ["alteration", "task", "appliance"]
    means = rows.groupby(keys, sort=False)[["MAE", "always off"]].mean()
    table = means["MAE"].groupby(keys[:2]).mean().unstack().loc[rows["alteration"].unique()]
    multiple = np.exp(np.log(table / table.loc[AS_RECORDED]).mean(axis=1))
    shares = means["MAE"] / (1.25 * means["always off"] + 2)
    worst = shares.groupby("alteration").max()
    return table.assign(**{"multiple": multiple, "worst MAE / (1.25 always off + 2 W)": worst})


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks_file", type=Path)
    parser.add_argument("--tasks", nargs="+", required=True)
    parser.add_argument("--method", default="crf", help=methods.HELP)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--test-only", action="store_true", help="alter no training data")
    args = parser.parse_args(arguments)
    rows = [
        row
        for task in read_tasks(args.tasks_file, args.tasks)
        for seed in range(args.seeds)
        for row in errors(task, args.method, seed, not args.test_only)
    ]
    print(summary(pd.DataFrame(rows)).round(2).to_string(na_rep=""))


if __name__ == "__main__":
    main()
