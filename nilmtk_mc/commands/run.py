"""nilmtk-mc run"""

import textwrap
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import numpy as np

from nilmtk_crf.support.saving import MODEL_FILE
from nilmtk_mc.datasets.names import label
from nilmtk_mc.experiment import read_experiment, tables
from nilmtk_mc.experiment.methods import Method, is_ours
from nilmtk_mc.experiment.reading import read_data
from nilmtk_mc.experiment.runner import Run, prepared
from nilmtk_mc.output import file_names, write_results
from nilmtk_mc.results import TRUTH
from nilmtk_mc.user_files.writing import check_output

JOBS = "finished-jobs"


def main(experiment: Path, output: Path | None, overwrite: bool, jobs: int | None = None) -> Run:
    output = output or experiment.with_name(f"{experiment.stem}-results")
    if jobs is not None and jobs < 1:
        raise ValueError(f"--jobs must be 1 or more, not {jobs}")
    np.random.seed(0)  # NILMTK's own models draw from the global generator
    settings = prepared(read_experiment(experiment))
    names = file_names(settings["site_only"])
    for name in names:
        check_output(output / name, overwrite, [experiment])
    _check_model_folders(settings["methods"].values(), overwrite)
    data = read_data(settings, tell=partial(print, flush=True))
    run = Run(settings, data, output / JOBS, jobs)
    write_results(run, output, experiment.stem)
    _print_results(run)
    print(f"\nWrote {', '.join(names)} in {output}")
    return run


def _print_results(run: Run) -> None:
    if reused := run.times["reused"].sum():
        print(f"\n{reused} of {len(run.times)} models had been trained by an earlier run")
    if run.site_only:
        for (dataset, building), tested in run.tested.items():
            energy = tested.energy.drop(columns=TRUTH).round(2).to_string()
            print(f"\nkWh in {dataset}, building {building}\n{energy}")
    else:
        for table in tables.overview(run.intervals):
            print(f"\n{tables.as_text(table)}")
        notes = f"{run.intervals.statement} {tables.LEGEND.replace('Bold', 'A star')}"
        print(f"\n{textwrap.fill(notes, 100)}")
    for name, chains in run.chains.items():
        print(f"\nChains of {name}" + ", in the first fold with the first seed" * run.is_study)
        for chain in chains.values():
            print("  " + " -> ".join(map(label, chain)))


def _check_model_folders(methods: Iterable[Method], overwrite: bool) -> None:
    files = [
        Path(method.model.save_model_path, MODEL_FILE).resolve()
        for method in methods
        if is_ours(method.model)
        and method.model.save_model_path
        and not method.is_pretrained  # such a model is not trained, so it saves nothing
    ]
    for file in files:
        check_output(file, overwrite)
        if files.count(file) > 1:
            raise ValueError(f"two methods save to {file.parent}; give each a folder of its own")
