"""The files that hold a run's results."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from nilmtk_crf.support.files import PathLike, whole_file
from nilmtk_crf.support.quiet import quiet
from nilmtk_mc.experiment import tables
from nilmtk_mc.experiment.runner import Run
from nilmtk_mc.report import write_report
from nilmtk_mc.results import TRUTH, tidy_results
from nilmtk_mc.user_files.writing import write_csv

METRICS, INTERVALS, DIFFERENCES = "metrics.csv", "intervals.csv", "differences.csv"
TIMES, MARKDOWN, LATEX = "times.csv", "results.md", "results.tex"
REPORT, PREDICTIONS, WATTS = "report.html", "predictions.h5", "watts.csv"
SCORED = (METRICS, INTERVALS, DIFFERENCES, TIMES, MARKDOWN, LATEX, REPORT, PREDICTIONS)


def file_names(site_only: bool) -> tuple[str, ...]:
    return (WATTS,) if site_only else SCORED


def write_results(run: Run, folder: PathLike, title: str = "Results") -> None:
    """Write what `nilmtk-mc run` writes, for the result of `run_experiment`.

    Files of the same names in `folder` are replaced.

    >>> write_results(run, "results", title="A simulated house")
    """
    folder = Path(folder).expanduser()
    if run.site_only:
        write_csv(_watts(run), folder / WATTS)
        return
    texts = {MARKDOWN: tables.as_markdown(run, title), LATEX: tables.as_latex(run)}
    # The slow files are made before any appears, so that a killed run can be started again.
    with whole_file(folder / PREDICTIONS) as predictions:
        _write_predictions(run, predictions)
        write_report(run, folder / REPORT, title)
    for name, text in texts.items():
        with whole_file(folder / name) as scratch:
            scratch.write_text(text, encoding="utf-8")
    write_csv(run.intervals.means, folder / INTERVALS)
    write_csv(run.intervals.differences, folder / DIFFERENCES)
    write_csv(run.times, folder / TIMES)
    write_csv(tidy_results(run), folder / METRICS)


def _write_predictions(run: Run, path: Path) -> None:
    """Keys are numbers, and "contents" says whose they are, since a name may be any text."""
    contents = []
    with quiet(), pd.HDFStore(path, "w", complevel=1, complib="blosc:lz4") as store:
        for number, (about, watts) in enumerate(_frames(run)):
            store[f"watts_{number}"] = watts
            contents.append((*about, f"watts_{number}"))
        table = pd.DataFrame(contents, columns=["dataset", "building", "method", "seed", "key"])
        store.put("contents", table.astype({"dataset": str, "method": str}), format="table")


def _frames(run: Run) -> Iterator[tuple[tuple[Any, ...], pd.DataFrame]]:
    for building, tested in run.tested.items():
        measured = pd.concat([tested.mains, tested.truth], axis=1)
        yield (*building, TRUTH, -1), measured
        for seed, buildings in run.by_seed.items():
            for method, watts in buildings[building].predictions.items():
                yield (*building, method, seed), watts


def _watts(run: Run) -> pd.DataFrame:
    parts = {
        (*building, method): pd.concat([tested.mains, watts], axis=1)
        for building, tested in run.tested.items()
        for method, watts in tested.predictions.items()
    }
    return pd.concat(parts, names=["dataset", "building", "method", "timestamp"]).reset_index()
