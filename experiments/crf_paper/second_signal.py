"""Each preset's MAE with and without a second mains signal, through HDF5 and stock API."""

import argparse
import tempfile
from pathlib import Path

import pandas as pd
from nilmtk.api import API

from experiments.tasks import Task, read_recording, read_tasks
from nilmtk_crf import LinearChainCRFDisaggregator
from nilmtk_crf.disaggregator import PRESETS
from nilmtk_crf.host.quiet import quiet
from nilmtk_crf.host.signals import LABELS
from nilmtk_mc.datasets import write_dataset


def compare(task: Task, presets: list[str], n_seeds: int, folder: Path) -> list[dict]:
    table, path = read_recording(task.file, task.timezone), folder / f"{task.name}.h5"
    signals = [name for name in LABELS if f"mains {name}" in table]
    if not signals:
        raise ValueError(f"{task.file} has no second signal.")
    write_dataset(table, path)

    def part(start: str, end: str) -> dict:
        buildings = {1: {"start_time": start, "end_time": end}}
        return {"datasets": {task.name: {"path": path, "buildings": buildings}}, "metrics": ["mae"]}

    parts = {"train": part(*task.train), "test": part(*task.test)}

    def mae(preset: str, extra_signals: list[str]) -> float:
        params = {"preset": preset, "extra_signals": extra_signals, "signal_source": parts}
        methods = {s: LinearChainCRFDisaggregator(params | {"seed": s}) for s in range(n_seeds)}
        power = {"mains": ["active"], "appliance": ["active"]}
        experiment = {"power": power, "sample_rate": task.period, "appliances": task.appliances}
        with quiet():
            return API(experiment | parts | {"methods": methods}).errors[0].mean(axis=None)

    return [
        {
            "task": task.name,
            "signal": ", ".join(signals),
            "preset": preset,
            "MAE, power": mae(preset, []),
            "MAE, both": mae(preset, signals),
        }
        for preset in presets
    ]


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        "python -m experiments.crf_paper.second_signal", description=__doc__
    )
    parser.add_argument("tasks_file", type=Path, help="a tasks.toml")
    parser.add_argument("--tasks", nargs="+", default=["ampds_pi", "ampds_pq"])
    parser.add_argument("--presets", nargs="+", choices=PRESETS, default=list(PRESETS))
    parser.add_argument("--seeds", type=int, default=3, help="how many to average over")
    args = parser.parse_args(argv)
    with tempfile.TemporaryDirectory() as folder:
        table = pd.DataFrame(
            row
            for task in read_tasks(args.tasks_file, args.tasks)
            for row in compare(task, args.presets, args.seeds, Path(folder))
        )
    table["change %"] = 100 * (table["MAE, both"] / table["MAE, power"] - 1)
    print(table.to_markdown(index=False, floatfmt=".2f"))


if __name__ == "__main__":
    main()
