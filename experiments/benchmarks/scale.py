"""Time and peak memory on years of data and on many appliances.

python -m experiments.benchmarks.scale DATA/tasks.toml
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from experiments import methods
from experiments.measuring import in_new_process, peak_mib, seconds
from experiments.tasks import mains_frames, read_tasks, training_frames
from nilmtk_mc.datasets import simulate_house

CASES = {
    "tenth": ["crf"],
    "year": ["crf", "mc"],
    "four years at 6 s": ["crf", "mc"],
    "twenty appliances": ["crf", "mc"],
}


def table_for(case: str, tasks_file: Path) -> pd.DataFrame:
    if case == "four years at 6 s":
        return simulate_house(4 * 365, period=6)
    if case == "twenty appliances":  # four simulated homes behind one meter
        homes = [simulate_house(14, seed=seed).add_suffix(f" {seed}") for seed in range(4)]
        table = pd.concat(homes, axis=1).dropna()
        meters = table.filter(like="mains")
        return table.drop(columns=meters.columns).assign(mains=meters.sum(axis=1))
    table = read_tasks(tasks_file, ["refit2_year"])[0].table("train")
    return table[: len(table) // 10] if case == "tenth" else table


def measure(case: str, method: str, tasks_file: Path) -> dict[str, float]:
    """Training on the whole table, and predicting the same rows."""
    table = table_for(case, tasks_file)
    appliances = list(table.columns.drop("mains"))
    methods.make("crf").partial_fit(*training_frames(table[:5000], appliances))  # loads kernels
    model = methods.make(method)
    return {
        "rows": len(table),
        "fit s": seconds(model.partial_fit, *training_frames(table, appliances)),
        "predict s": seconds(model.disaggregate_chunk, mains_frames(table)),
        "peak MiB": np.round(peak_mib()),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks_file", type=Path)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    args = parser.parse_args()
    rows = [
        {"case": case, "method": method} | in_new_process(measure, case, method, args.tasks_file)
        for case in args.cases
        for method in CASES[case]
    ]
    print(pd.DataFrame(rows).round(1).to_string(index=False))


if __name__ == "__main__":
    main()
