"""Blocked validation inside the tasks' training windows. Defaults are chosen by this alone.

python -m experiments.validate DATA/tasks.toml --tasks redd1 refit2 --methods crf mc
"""

import numpy as np
import pandas as pd

from experiments import methods
from experiments.compare import run_command
from experiments.tasks import Task, mains_frames, training_frames
from nilmtk_crf.support.quiet import quiet

FOLDS, BLOCKS = 3, 9


def validate(task: Task, method: str, seed: int) -> dict:
    table = task.table("train")
    fold_of = np.arange(len(table)) * BLOCKS // len(table) % FOLDS
    predictions = []
    for fold in range(FOLDS):
        model = methods.make(method, seed=seed)
        with quiet():
            model.partial_fit(*training_frames(table[fold_of != fold], task.appliances))
            predictions += model.disaggregate_chunk(mains_frames(table[fold_of == fold]))
    return task.report(table[task.appliances], pd.concat(predictions).sort_index())


def main(arguments: list[str] | None = None) -> None:
    run_command(__doc__, "train", validate, arguments)


if __name__ == "__main__":
    main()
