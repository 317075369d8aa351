"""What the neural preset costs beside Seq2Point, in one run.

python -m experiments.benchmarks.neural_cost DATA/tasks.toml ukdale_to_2
"""

import argparse
from pathlib import Path

import pandas as pd

from experiments import methods
from experiments.benchmarks import seq2point
from experiments.measuring import measured, seconds
from experiments.shipped.material import training_frames
from experiments.tasks import Task, mains_frames, read_recording, read_tasks

WEEK = pd.Timedelta(days=7)


def costs(task: Task) -> dict[str, float]:
    homes = [read_recording(file, task.timezone) for file in task.files]
    test, names = mains_frames(task.table("test")), task.appliances

    def fit(method: str, tables: list[pd.DataFrame], appliances: list[str]) -> tuple:
        model = methods.make(method)
        return model, seconds(model.partial_fit, *training_frames(tables, appliances))

    # A small run first, so that imports and compilation are not timed.
    small = homes[0][:2000]
    warm, _ = fit("crf {preset: neural, n_steps: 2}", [small], names[:1])
    warm.disaggregate_chunk(mains_frames(small))

    with measured() as used:
        neural, neural_fit = fit("crf {preset: neural}", homes, names)
    rival_fit, rival_prediction = seq2point.scaled_seconds(homes, names, len(test[0]))
    week = homes[0][: homes[0].index[0] + WEEK]
    return {
        "neural fit (s)": neural_fit,
        "neural peak memory (MiB)": used["peak MiB"],
        "neural prediction (s)": seconds(neural.disaggregate_chunk, test),
        "adapting (s)": seconds(neural.adapted_to, *test),
        "neural fit on a week (s)": fit("crf {preset: neural}", [week], names)[1],
        "Seq2Point fit, scaled (s)": rival_fit,
        "Seq2Point prediction, scaled (s)": rival_prediction,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks_file", type=Path)
    parser.add_argument("task", help="one on whole recordings")
    args = parser.parse_args()
    print(pd.Series(costs(*read_tasks(args.tasks_file, [args.task]))).round(2).to_string())


if __name__ == "__main__":
    main()
