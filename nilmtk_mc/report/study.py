"""The report of an experiment or a study."""

from functools import partial

from nilmtk_crf.support.durations import in_hours
from nilmtk_crf.support.files import PathLike
from nilmtk_mc.datasets.names import label
from nilmtk_mc.experiment import tables
from nilmtk_mc.experiment.runner import Run
from nilmtk_mc.experiment.scores import HIGHER_IS_BETTER, LOWER_IS_BETTER
from nilmtk_mc.report.faults import SURELY_ON_WATTS
from nilmtk_mc.report.page import render, write_page
from nilmtk_mc.report.sections import buildings_of
from nilmtk_mc.report.viewer import views_data

PAGE_BYTES = 9_500_000
LEAST_VIEW_BYTES = 3_000_000  # where the tables of very many buildings leave less


def write_report(run: Run, path: PathLike, title: str) -> None:
    """Write the result of `run_experiment` as one HTML file that works offline.

    It has the scores with their intervals and, for each test building, the energy, a view of
    mains, plugs and predictions that zooms, and the worst misses and false alarms.

    A file at `path` is replaced, and `title` heads the page.

    >>> write_report(run, "report.html", "A simulated house")
    """
    intervals = run.intervals
    buildings = buildings_of(run)
    page = partial(
        render,
        "study.html",
        title,
        run=run,
        overview=tables.overview(intervals),
        by_appliance=tables.by_appliance(intervals),
        better={
            "Lower": [metric for metric in run.metrics if metric in LOWER_IS_BETTER],
            "Higher": [metric for metric in run.metrics if metric in HIGHER_IS_BETTER],
        },
        legend=tables.LEGEND,
        buildings=buildings,
        times=tables.times(run),
        setup=list(tables.setup(run)),
        surely_on_watts=SURELY_ON_WATTS,
        label=label,
        duration=in_hours,
        number=lambda value: tables.cell(value).value,
    )
    room = max(PAGE_BYTES - len(page(views=[])), LEAST_VIEW_BYTES)
    write_page(page(views=views_data([building.view for building in buildings], room)), path)
