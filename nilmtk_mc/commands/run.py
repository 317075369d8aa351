"""nilmtk-mc run"""

from pathlib import Path

import numpy as np

from nilmtk_mc.datasets.names import label
from nilmtk_mc.experiment import read_experiment, run_experiment
from nilmtk_mc.experiment.runner import Run
from nilmtk_mc.files import check_output, write_csv
from nilmtk_mc.report import write_report
from nilmtk_mc.results import comparison, tidy_results

METRICS, REPORT = "metrics.csv", "report.html"


def main(experiment: Path, output: Path | None, overwrite: bool) -> Run:
    output = output or experiment.with_name(f"{experiment.stem}-results")
    for name in (METRICS, REPORT):
        check_output(output / name, overwrite, [experiment])
    np.random.seed(0)  # NILMTK's own models draw from the global generator
    run = run_experiment(read_experiment(experiment))

    results = tidy_results(run)
    print("Mean over appliances and test buildings")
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
