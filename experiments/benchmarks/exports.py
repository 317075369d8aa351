"""The CSV reader's time and memory on one and on ten simulated years of minutes.

python -m experiments.benchmarks.exports
"""

import tempfile
from pathlib import Path

import pandas as pd

from experiments.measuring import in_new_process, measured
from nilmtk_mc.datasets import read_meter_csv, simulate_house


def write(path: Path, kind: str, years: int) -> None:
    """The same simulated year, again and again, so that only the length differs."""
    year = simulate_house(365)[["mains", "fridge", "kettle"]].tz_convert("UTC").astype(float)
    for number in range(years):
        table = watts = year.round(1).shift(365 * number, "D")
        if kind == "running totals":
            used = watts / 60_000
            table = (used.cumsum() + number * used.sum()).round(3).add_suffix(" (kWh)")
        if kind == "rows on change":
            changes = watts.where(watts.diff() != 0).stack().rename("state")
            table = changes.rename_axis(["last_changed", "entity_id"])
        table.to_csv(path, mode="a", header=not number)


def measure(path: Path) -> dict[str, float]:
    with measured() as row:
        rows = len(read_meter_csv(path))
    return row | {"rows": rows}


def main() -> None:
    results = []
    for kind in ("power", "running totals", "rows on change"):
        for years in (1, 10):
            with tempfile.TemporaryDirectory() as scratch:
                in_new_process(write, path := Path(scratch) / "meter.csv", kind, years)
                case = {"file": kind, "years": years, "file MiB": path.stat().st_size / 2**20}
                results.append(case | in_new_process(measure, path))
    print(pd.DataFrame(results).round(1).to_string(index=False))


if __name__ == "__main__":
    main()
