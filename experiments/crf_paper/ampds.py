"""The paper's results on AMPds2."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd

from experiments.crf_paper import plots
from experiments.crf_paper.houses import appliances_of, read_ampds
from experiments.crf_paper.job import Job, Result
from experiments.crf_paper.validation import (
    METHODS,
    accuracies,
    cross_predict,
    on_duration_accuracy,
)
from nilmtk_crf.paper.quantisers import AMPDS2_BOUNDS, makonin_bounds, peak_bounds

FIVE_LOADS = ["CDE", "DWE", "FRE", "HPE", "WOE"]
TABLE_3 = {
    "B1E": (0, 1, 6),
    "B2E": (0, 5, 9),
    "BME": (0, 5, 10),
    "CDE": (0, 7),
    "DWE": (0, 4, 8),
    "EQE": (0, 34, 38),
    "FGE": (0, 3, 8),
    "FRE": (0, 100, 107),
    "HPE": (0, 3, 39),
    "OUE": (0,),
    "UTE": (0, 10, 41),
    "WOE": (0, 2),
}


def table2(job: Job) -> Result:
    """The paper's state bounds beside those found automatically."""
    return _bounds(job, AMPDS2_BOUNDS, peak_bounds)


def table3(job: Job) -> Result:
    """The published bounds of Makonin's quantiser beside those it finds here."""
    return _bounds(job, TABLE_3, makonin_bounds)


def figure3(job: Job) -> Result:
    """Power histograms and states in AMPds2."""
    table = read_ampds(job.path, job.building)
    return Result(figure=plots.histograms(table[appliances_of(table)]))


def figure10(job: Job) -> Result:
    """Accuracy on the five loads with power alone and with a second signal."""
    table = read_ampds(job.path, job.building, job.signal)
    loads = [code for code in FIVE_LOADS if code in table]
    predictions = {}
    for method in job.methods or ["paper", "default", "majority"]:
        # The paper merged its AMPds2 states by hand, so its preset is given them.
        states = {code: AMPDS2_BOUNDS[code] for code in loads}
        params = {"states": states} if method in ("paper", "majority") else {}
        for signals in [[], [job.signal]] if method in ("paper", "default") else [[]]:
            title = " + ".join([METHODS[method].title, *signals])
            predictions[title] = cross_predict(
                method, table, loads, job.cache, extra_signals=signals, **params
            )
    on = pd.DataFrame(
        {
            title: {n: on_duration_accuracy(table[n], watts[n], AMPDS2_BOUNDS[n]) for n in loads}
            for title, watts in predictions.items()
        }
    )
    pooled = pd.DataFrame(
        {title: accuracies(table, watts, AMPDS2_BOUNDS) for title, watts in predictions.items()}
    )
    tables = {"On-duration accuracy": on, "All loads": pooled}
    return Result(tables, plots.bars(on, "On-duration accuracy (%)"))


def _bounds(
    job: Job,
    published: Mapping[str, Sequence[float]],
    quantiser: Callable[[np.ndarray], list[float]],
) -> Result:
    def listed(bounds: Sequence[float]) -> str:
        return ", ".join(f"{watts:g}" for watts in bounds)

    table = read_ampds(job.path, job.building)
    rows = {
        code: [listed(published[code]), listed(quantiser(table[code].clip(lower=0).to_numpy()))]
        for code in appliances_of(table)
    }
    bounds = pd.DataFrame.from_dict(rows, "index", columns=["published", "found"])
    return Result({"Highest watts of each state but the last": bounds})
