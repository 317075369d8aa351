"""The time and memory of `nilmtk-mc breakdown` on simulated minutes, its imports included.

python -m experiments.shipped.speed [--model FOLDER] [--command ANOTHER-VENV/bin/nilmtk-mc]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

# This process stays small, since Linux counts a parent's memory towards its child's peak.
SIMULATE = "from nilmtk_mc.datasets import *; simulate_house({})[['mains']].to_csv({!r})"


def measure(command: list[str], scratch: str) -> dict[str, float]:
    settings = os.environ | {"TMPDIR": scratch}  # importing NILMTK leaves a file there
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, env=settings) as process:
        _, status, used = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(command)} failed")
    return {
        "wall s": time.perf_counter() - started,
        "CPU s": used.ru_utime + used.ru_stime,
        "peak MiB": used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="pretrained", metavar="FOLDER")
    parser.add_argument("--command", nargs="+", default=[sys.executable, "-m", "nilmtk_mc_cli"])
    parser.add_argument("--days", type=int, nargs="+", default=[30, 30, 365])
    args = parser.parse_args()
    rows = []
    for days in args.days:  # a new installation compiles its kernels in the first
        with tempfile.TemporaryDirectory() as scratch:
            meter = str(Path(scratch, "meter.csv"))
            measure([sys.executable, "-c", SIMULATE.format(days, meter)], scratch)
            command = [*args.command, "breakdown", meter, "--model", args.model]
            rows.append({"days": days} | measure(command, scratch))
    print(pd.DataFrame(rows).round(1).to_string(index=False))


if __name__ == "__main__":
    main()
