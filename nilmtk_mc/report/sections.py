"""What a run's report says of each test building."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from nilmtk_crf.host.metrics import sae
from nilmtk_mc.datasets.names import label
from nilmtk_mc.experiment import tables
from nilmtk_mc.experiment.runner import Run
from nilmtk_mc.experiment.scores import Tested, metrics_of, tidy_scores
from nilmtk_mc.report.faults import FaultFinder, Faults
from nilmtk_mc.report.viewer import Panel, Span, View
from nilmtk_mc.results import TRUTH, comparison

MOST_WORST = 5  # faults listed of one kind, appliance and method
MOST_LISTED = 2000  # in the whole page, beyond which each list is shorter


class Energy(NamedTuple):
    """One bar of the table of energy: a plug's or a method's."""

    source: str
    kwh: float
    sae: float = np.nan


class Appliance(NamedTuple):
    """An appliance that has a plug."""

    name: str
    group: int  # its place among the view's groups
    threshold: float
    faults: list[tuple[Hashable, Faults, Faults]]  # method, misses and false alarms


class Building(NamedTuple):
    title: str
    scores: list[tables.Table]
    energy: list[tuple[str, list[Energy]]]
    appliances: list[Appliance]
    view: View


def buildings_of(run: Run) -> list[Building]:
    n_lists = sum(2 * own.truth.shape[1] * len(own.predictions) for own in run.tested.values())
    n_worst = int(np.clip(MOST_LISTED // n_lists, 1, MOST_WORST))
    return [_building(run, key, n_worst) for key in run.tested]


def _building(run: Run, key: tuple[Hashable, int], n_worst: int) -> Building:
    tested, names = run.tested[key], list(run.appliances)
    finder = FaultFinder(tested.mains, tested.truth, run.sample_period, run.on_watts)
    appliances, focus = [], []
    for name in tested.truth:
        faults = []
        for method, watts in tested.predictions.items():
            misses, alarms = finder.find(name, watts[name], n_worst)
            faults.append((method, misses, alarms))
            focus += [fault.span for fault in misses.worst + alarms.worst]
        threshold = finder.thresholds[name]
        appliances.append(Appliance(label(name), names.index(name), threshold, faults))
    seeds = [buildings[key] for buildings in run.by_seed.values()]
    return Building(
        f"{key[0]}, building {key[1]}",
        _scores(run, key) if len(run.tested) > 1 else [],  # or they repeat the comparison
        [(label(name), _energy(seeds, name)) for name in names],
        appliances,
        _view(tested, names, run.sample_period, focus),
    )


def _scores(run: Run, key: tuple[Hashable, int]) -> list[tables.Table]:
    if run.tested[key].folds.nunique() == 1:
        scores = run.scores[(run.scores["dataset"] == key[0]) & (run.scores["building"] == key[1])]
    else:  # a mean over blocks of time is not the score of the building, nor the SAE of its kWh
        joined = {
            seed: {key: own[key]._replace(folds=0 * own[key].folds)}
            for seed, own in run.by_seed.items()
        }
        scores = tidy_scores(joined, metrics_of(run.metrics, run.on_watts))
    return [
        tables.of_values(tables.heading(metric), comparison(own, "appliance", "method"))
        for metric, own in scores.groupby("metric", sort=False)
    ]


def _energy(seeds: Sequence[Tested], name: Hashable) -> list[Energy]:
    """Each method's kWh and SAE are means over the seeds."""
    plug = seeds[0].truth.get(name)
    measured, *predicted = np.mean([own.energy.loc[label(name)] for own in seeds], axis=0)
    bars = [Energy(TRUTH, measured)]
    for method, kwh in zip(seeds[0].predictions, predicted, strict=True):
        watts = [own.predictions[method][name] for own in seeds]
        error = np.nan if plug is None else np.mean([sae(plug, own) for own in watts])
        bars.append(Energy(str(method), kwh, float(error)))
    return bars


def _view(tested: Tested, names: Sequence[Hashable], period: int, focus: Sequence[Span]) -> View:
    """For each appliance: mains, then a panel for each method, then the other plugs."""
    series: dict[Hashable, pd.Series] = {"mains": tested.mains}
    series |= {("plug", name): watts for name, watts in tested.truth.items()}
    groups = []
    for name in names:
        panels = [Panel("Mains", "mains")]
        plug = ("plug", name) if name in tested.truth else None
        for method, watts in tested.predictions.items():
            series["method", method, name] = watts[name]
            panels.append(Panel(f"{label(name)}: {method}", plug, ("method", method, name), "own"))
        panels += [Panel(label(other), ("plug", other)) for other in tested.truth if other != name]
        groups.append((label(name) + " (no plug)" * (plug is None), panels))
    return View(tested.truth.index, period, series, groups, focus)
