"""Every feature through the class, API and the command line, on a simulated day and month.

python -m experiments.benchmarks.interfaces
"""

import argparse
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import yaml
from nilmtk.api import API

import nilmtk_mc_cli
from experiments.measuring import seconds
from experiments.tasks import mains_frames, training_frames
from nilmtk_crf.support.quiet import quiet
from nilmtk_mc import load_model
from nilmtk_mc.datasets import convert_csv, simulate_house
from nilmtk_mc.experiment.methods import build_model

APPLIANCES = ["fridge", "kettle"]
SIZES = {"day": 1, "month": 30, "year": 365}
DEFAULTS = ["crf", "mcnilm"]  # the only ones that are run on a year
BRIEF = {"n_epochs": 1, "windows_per_epoch": 1024}
SUB_MODELS = {"co": {}, "fhmm": {}, "hart85": {}, "dae": BRIEF, "treecnn": BRIEF}
SUB_MODELS |= {"gru": BRIEF | {"sequence_length": 8}, "seq2point": BRIEF | {"sequence_length": 33}}
FEATURES: dict[str, dict[str, Any]] = {
    "crf": {"model": "crf"},
    "crf, paper": {"model": "crf", "preset": "paper"},
    "crf, adapt": {"model": "crf", "adapt": True},
    "crf, neural": {"model": "crf", "preset": "neural", "n_steps": 50},
    "mcnilm": {"model": "mcnilm"},
    **{
        f"mcnilm, {name}": {"model": "mcnilm", "sub_model": name, "sub_model_params": params}
        for name, params in SUB_MODELS.items()
    },
    **{
        f"mcnilm, co, {search}": {"model": "mcnilm", "sub_model": "co", "search": search}
        for search in ("gba", "exhaustive", "single_exhaustive", "single_greedy")
    },
}


def command(*arguments: Any) -> None:
    program = [sys.executable, nilmtk_mc_cli.__file__, *map(str, arguments)]
    subprocess.run(program, check=True, capture_output=True)


def time_feature(feature: str, table: pd.DataFrame, folder: Path) -> dict[str, float]:
    """Seconds to train on the table and predict its last day."""
    params = dict(FEATURES[feature])
    model = build_model(params.pop("model"), params)

    def use_class(rows: pd.DataFrame) -> None:
        model.partial_fit(*training_frames(rows, APPLIANCES))
        model.disaggregate_chunk(mains_frames(rows[-1440:]))

    def part(start: pd.Timestamp) -> dict:
        window = {"start_time": f"{start:%Y-%m-%d %H:%M}", "end_time": "2030-01-01"}
        return {"datasets": {"home": {"path": str(folder / "home.h5"), "buildings": {1: window}}}}

    experiment = {
        "power": {"mains": ["active"], "appliance": ["active"]},
        "sample_rate": 60,
        "appliances": APPLIANCES,
        "train": part(table.index[0]),
        "test": part(table.index[-1440:][0]) | {"metrics": ["mae"]},
    }
    file = folder / "experiment.yaml"
    file.write_text(yaml.safe_dump(experiment | {"methods": {feature: FEATURES[feature]}}))
    use_class(table[:300])  # imports and compiles; the command line pays for its own start
    with quiet():
        return {
            "class": seconds(use_class, table),
            "API": seconds(API, experiment | {"methods": {feature: model}}),
            "command line": seconds(command, "run", file, "--overwrite"),
            "save": seconds(model.save_model, folder / "model"),
            "load": seconds(load_model, folder / "model"),
        }


def time_conversion(folder: Path) -> dict[str, float]:
    paths = folder / "home.csv", folder / "copy.h5"
    return {
        "class": seconds(convert_csv, *paths),
        "command line": seconds(command, "convert", "csv", *paths, "--overwrite"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    rows = []
    for size in parser.parse_args().sizes:
        table = simulate_house(SIZES[size])[["mains", *APPLIANCES]]
        with TemporaryDirectory() as scratch:
            folder = Path(scratch)
            table.to_csv(folder / "home.csv", index_label="timestamp")
            convert_csv(folder / "home.csv", folder / "home.h5")
            features = DEFAULTS if size == "year" else FEATURES
            jobs = {name: partial(time_feature, name, table, folder) for name in features}
            for name, job in (jobs | {"convert csv": partial(time_conversion, folder)}).items():
                rows.append({"feature": name, "size": size} | job())
    timings = pd.DataFrame(rows).set_index(["feature", "size"]).sort_index()
    print(timings.round(2).to_string(na_rep=""))
    print(f"nilmtk-mc --help: {seconds(command, '--help'):.2f} s")
    print(f"import: {seconds(subprocess.run, [sys.executable, '-c', 'import nilmtk_mc']):.2f} s")


if __name__ == "__main__":
    main()
