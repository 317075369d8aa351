"""How often the CRF's probabilities come true, and how near `energy()` is to the truth.

python -m experiments.calibration DATA/tasks.toml --tasks ukdale2 redd1 refit2
"""

import argparse
from pathlib import Path

import pandas as pd

from experiments import methods
from experiments.tasks import Task, mains_frames, read_tasks, training_frames

BANDS = [0.1, 0.3, 0.5, 0.7, 0.9, 1]


def forecasts(task: Task, method: str, seed: int) -> tuple[pd.DataFrame, pd.Series]:
    """Each test row's chance of being on and whether it was; estimated kWh over true kWh."""
    model, test = methods.make(method, seed=seed), task.table("test")
    model.partial_fit(*training_frames(task.table("train"), task.appliances))
    rows = []
    for name, states in model.states_.items():
        (chances,) = model.predict_proba(mains_frames(test), name)
        on = states.label(test[name].to_numpy()) > 0
        rows.append(pd.DataFrame({"stated": 1 - chances[0], "came true": on}))
    true_kwh = test[task.appliances].sum() * task.period / 3.6e6
    return pd.concat(rows), model.energy(mains_frames(test)) / true_kwh


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks_file", type=Path)
    parser.add_argument("--tasks", nargs="+", required=True)
    parser.add_argument("--method", default="crf", help=methods.HELP)
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    rows: list[pd.DataFrame] = []
    ratios = {}
    for task in read_tasks(args.tasks_file, args.tasks):
        chances, energies = zip(
            *(forecasts(task, args.method, seed) for seed in range(args.seeds)), strict=True
        )
        rows += chances
        ratios[task.name] = sum(energies) / args.seeds
    table = pd.concat(rows, ignore_index=True)
    print(table.groupby(pd.cut(table["stated"], BANDS), observed=True).mean().round(2), end="\n\n")
    print(pd.DataFrame(ratios).astype(float).round(2).to_string(na_rep=""))


if __name__ == "__main__":
    main()
