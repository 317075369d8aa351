"""The paper's results on REDD house 2."""

from collections import defaultdict

import numpy as np
import pandas as pd

from experiments.crf_paper import plots
from experiments.crf_paper.houses import REDD_PERIOD, REDD_STATES, SEVEN_LOADS, read_redd
from experiments.crf_paper.job import Job, Result
from experiments.crf_paper.validation import (
    METHODS,
    accuracies,
    cross_predict,
    on_duration_accuracy,
)

LOAD_SETS = {
    "1 load": ["fridge"],
    "2 loads": ["fridge", "microwave"],
    "3 loads": ["sockets", "microwave", "dish washer"],
    "4 loads": ["light", "microwave", "washer dryer", "fridge"],
    "5 loads": ["fridge", "light", "dish washer", "microwave", "electric stove"],
    "6 loads": [name for name in SEVEN_LOADS if name != "washer dryer"],
    "7 loads": SEVEN_LOADS,
}
PUBLISHED_ACC = pd.DataFrame(
    {
        "CRF": [99.94, 99.27, 98.80, 96.04, 96.87, 97.40, 96.68],
        "sparse HMM": [99.01, 99.00, 87.45, 98.52, 94.69, 95.28, 95.56],
        "SVM rbf": [99.91, 98.39, 81.23, 92.40, 92.12, 93.22, 90.90],
        "SVM linear": [100, 96.32, 79.81, 90.31, 88.03, 85.83, 86.80],
        "SVM sigmoid": [94.38, 81.82, 76.35, 88.41, 88.85, 88.84, 87.83],
    },
    list(LOAD_SETS),
)
EXCERPT_SECONDS = 150


def table4(job: Job) -> Result:
    """Accuracy of every method on the seven load sets."""
    return Result({"Acc as published": PUBLISHED_ACC} | _scores(job, list(METHODS)))


def figure4(job: Job) -> Result:
    """Power histograms and states in REDD house 2."""
    return Result(figure=plots.histograms(read_redd(job.path, job.building)[list(REDD_STATES)]))


def figure7(job: Job) -> Result:
    """On-duration accuracy of the seven loads."""
    table = read_redd(job.path, job.building)
    scores = pd.DataFrame(
        {
            title: {n: on_duration_accuracy(table[n], watts[n], REDD_STATES[n]) for n in watts}
            for title, watts in _seven_loads(job, table, ["paper", "default", "majority"]).items()
        }
    )
    return Result({"On-duration accuracy": scores}, plots.bars(scores, "On-duration accuracy (%)"))


def figure8(job: Job) -> Result:
    """True and predicted states over 150 busy seconds."""
    table = read_redd(job.path, job.building)
    rows = busiest_rows(table)
    watts = {"truth": table} | _seven_loads(job, table, ["paper", "default"])
    watts = {title: own.iloc[rows] for title, own in watts.items()}
    shown = {
        name: REDD_STATES[name]
        for name in SEVEN_LOADS
        if any(own[name].max() > REDD_STATES[name][0] for own in watts.values())
    }
    return Result(figure=plots.traces(table["mains"].iloc[rows], watts, shown))


def figure9(job: Job) -> Result:
    """Total loads' accuracy on the seven load sets."""
    scores = _scores(job, ["paper", "default", "majority"])["TAcc"]
    return Result({"TAcc": scores}, plots.bars(scores, "TAcc (%)"))


def busiest_rows(table: pd.DataFrame) -> slice:
    """The gap-free stretch in which most appliances truly change state. Models have no say."""
    steps = EXCERPT_SECONDS // REDD_PERIOD
    states = pd.DataFrame({n: np.searchsorted(REDD_STATES[n], table[n]) for n in SEVEN_LOADS})
    states = states.rolling(5, center=True).median()  # a blip in a meter is not a change
    changing = states.diff().abs().gt(0).rolling(steps).max().sum(axis=1).to_numpy()
    span = table.index.to_series().diff(steps).dt.total_seconds().to_numpy()
    ends = np.where(span == EXCERPT_SECONDS, changing, -1)
    first = int(ends.argmax())
    ties = int(np.append(ends[first:] == ends[first], False).argmin())
    last = first + ties // 2  # so that the changes lie in the middle
    return slice(last - steps, last + 1)


def _scores(job: Job, usual_methods: list[str]) -> dict[str, pd.DataFrame]:
    """For each measure, a table of load sets by methods."""
    table = read_redd(job.path, job.building)
    scores: dict[str, pd.DataFrame] = defaultdict(pd.DataFrame)
    for method in job.methods or usual_methods:
        for title, loads in LOAD_SETS.items():
            if len(loads) not in job.loads:
                continue
            watts = _predict(job, method, table, loads)
            for measure, score in accuracies(table, watts, REDD_STATES).items():
                scores[measure].loc[title, METHODS[method].title] = score
    return scores


def _seven_loads(job: Job, table: pd.DataFrame, usual: list[str]) -> dict[str, pd.DataFrame]:
    return {
        METHODS[method].title: _predict(job, method, table, SEVEN_LOADS)
        for method in job.methods or usual
    }


def _predict(job: Job, method: str, table: pd.DataFrame, loads: list[str]) -> pd.DataFrame:
    if job.summed_mains:
        table = table.assign(mains=table[loads].sum(axis=1))
    # A method with one model per appliance is trained once, and serves every load set.
    trained = loads if METHODS[method].joint or job.summed_mains else list(REDD_STATES)
    params = (
        {"states": {name: REDD_STATES[name] for name in trained}} if method == "majority" else {}
    )
    return cross_predict(method, table, trained, job.cache, **params)[loads]
