"""What the neural preset costs beside Seq2Point, in one run.

python -m experiments.benchmarks.neural_cost DATA/tasks.toml ukdale_to_2

Seq2Point would take hours. So one epoch of one appliance is timed on part of the rows, and scaled.
"""

import argparse
from pathlib import Path

import pandas as pd

from experiments import methods
from experiments.measuring import measured, seconds
from experiments.shipped.material import training_frames
from experiments.tasks import Task, mains_frames, read_recording, read_tasks

PART, WEEK, EPOCHS = 30_000, pd.Timedelta(days=7), 10


def costs(task: Task) -> dict[str, float]:
    homes = [read_recording(file, task.timezone) for file in task.files]
    test, names = mains_frames(task.table("test")), task.appliances

    def fit(method: str, tables: list[pd.DataFrame], appliances: list[str]) -> tuple:
        model = methods.make(method)
        return model, seconds(model.partial_fit, *training_frames(tables, appliances))

    # Small runs first, so that imports and compilation are not timed.
    rival, part = "seq2point {n_epochs: 1, precision: float32}", homes[0][:PART]
    for method in ("crf {preset: neural, n_steps: 2}", rival):
        fit(method, [part[:2000]], names[:1])[0].disaggregate_chunk(mains_frames(part[:2000]))

    with measured() as used:
        neural, neural_fit = fit("crf {preset: neural}", homes, names)
    seq2point, one_epoch = fit(rival, [part], names[:1])
    labels = sum(home[name].count() for home in homes for name in names if name in home)
    one_pass = seconds(seq2point.disaggregate_chunk, mains_frames(part))
    week = homes[0][: homes[0].index[0] + WEEK]
    return {
        "neural fit (s)": neural_fit,
        "neural peak memory (MiB)": used["peak MiB"],
        "neural prediction (s)": seconds(neural.disaggregate_chunk, test),
        "adapting (s)": seconds(neural.adapted_to, *test),
        "neural fit on a week (s)": fit("crf {preset: neural}", [week], names)[1],
        "Seq2Point fit, scaled (s)": one_epoch * EPOCHS * labels / len(part),
        "Seq2Point prediction, scaled (s)": one_pass * len(names) * len(test[0]) / len(part),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks_file", type=Path)
    parser.add_argument("task", help="one on whole recordings")
    args = parser.parse_args()
    print(pd.Series(costs(*read_tasks(args.tasks_file, [args.task]))).round(2).to_string())


if __name__ == "__main__":
    main()
