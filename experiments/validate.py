"""Cross-validation inside the tasks' training data. Defaults are chosen by this alone.

python -m experiments.validate DATA/tasks.toml --tasks redd1 refit2 --methods crf mc
"""

from pathlib import Path
from typing import Any

from experiments.compare import run_command, training
from experiments.tasks import Task

BLOCKS = 3


def experiment(task: Task, folder: Path) -> dict[str, Any]:
    return training(task, folder) | {"folds": "buildings" if len(task.files) > 1 else BLOCKS}


def main(arguments: list[str] | None = None) -> None:
    run_command(__doc__, experiment, arguments)


if __name__ == "__main__":
    main()
