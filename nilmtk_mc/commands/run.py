"""nilmtk-mc run"""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from nilmtk_crf.base import ArrayDisaggregator
from nilmtk_crf.support.files import reserving
from nilmtk_crf.support.saving import MODEL_FILE
from nilmtk_mc.datasets.names import label
from nilmtk_mc.experiment import read_experiment
from nilmtk_mc.experiment.reading import read_data
from nilmtk_mc.experiment.runner import Run
from nilmtk_mc.report import write_report
from nilmtk_mc.results import comparison, tidy_results
from nilmtk_mc.user_files.writing import check_output, write_csv

METRICS, REPORT = "metrics.csv", "report.html"


@reserving()
def main(experiment: Path, output: Path | None, overwrite: bool) -> Run:
    output = output or experiment.with_name(f"{experiment.stem}-results")
    for name in (METRICS, REPORT):
        check_output(output / name, overwrite, [experiment])
    np.random.seed(0)  # NILMTK's own models draw from the global generator
    settings = read_experiment(experiment)
    _check_model_folders(settings["methods"].values(), overwrite)
    run = Run(settings, read_data(settings, tell=partial(print, flush=True)))

    results = tidy_results(run)
    print("\nMean over appliances and test buildings")
    print(comparison(results).rename_axis(index=None, columns=None).round(3).to_string())
    for name, model in run.classifiers:
        if hasattr(model, "chains_"):
            print(f"\nChains of {name}")
            for chain in model.chains_.values():
                print("  " + " -> ".join(map(label, chain)))
    write_csv(results, output / METRICS)
    write_report(run, output / REPORT, experiment.stem)
    print(f"\nWrote {output / METRICS} and {output / REPORT}")
    return run


def _check_model_folders(models: Iterable[Any], overwrite: bool) -> None:
    files = [
        Path(model.save_model_path, MODEL_FILE).resolve()
        for model in models
        if isinstance(model, ArrayDisaggregator)
        and model.save_model_path
        and not model.load_model_path  # API does not train such a model, so it saves nothing
    ]
    for file in files:
        check_output(file, overwrite)
        if files.count(file) > 1:
            raise ValueError(f"two methods save to {file.parent}; give each a folder of its own")
