"""What the defaults cost beside Seq2Point, LightGBM classifiers and each other, in one run.

python -m experiments.benchmarks.cost DATA/tasks.toml
"""

import argparse
from pathlib import Path

import pandas as pd

from experiments import methods
from experiments.measuring import seconds
from experiments.tasks import Task, mains_frames, read_tasks, training_frames

SEQ2POINT = "seq2point {precision: float32, patience: 10}"  # all ten epochs
RIVALS = {"ukdale2": [SEQ2POINT, "lightgbm"], "refit2": ["mc", "lightgbm"], "redd1": ["lightgbm"]}


def cost(task: Task, method: str) -> dict[str, float]:
    train, test = task.table("train"), task.table("test")
    # A small fit first, so that imports and compilation are not timed.
    model = methods.make(method)
    model.partial_fit(*training_frames(train[:600], task.appliances[:2]))
    model.disaggregate_chunk(mains_frames(train[:600]))
    row = {
        "fit s": seconds(model.partial_fit, *training_frames(train, task.appliances)),
        "predict s": seconds(model.disaggregate_chunk, mains_frames(test)),
    }
    scores = task.scores(test[task.appliances], model.disaggregate_chunk(mains_frames(test))[0])
    return row | {"both s": sum(row.values())} | {key: scores[key] for key in ("MAE", "F1", "SAE")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks_file", type=Path)
    parser.add_argument("--tasks", nargs="+", choices=RIVALS, default=list(RIVALS))
    args = parser.parse_args()
    for task in read_tasks(args.tasks_file, args.tasks):
        table = pd.DataFrame({m: cost(task, m) for m in ["crf", *RIVALS[task.name]]}).T
        for part in ("fit", "predict", "both"):
            table[f"{part} / CRF"] = table[f"{part} s"] / table.loc["crf", f"{part} s"]
        print(f"{task.name}\n{table.round(2).to_string()}\n", flush=True)


if __name__ == "__main__":
    main()
