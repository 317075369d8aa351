"""A method's misses and false alarms in one building, and what else was on during them."""

from collections.abc import Hashable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from nilmtk_crf.host.detection import run_numbers
from nilmtk_crf.host.metrics import on_threshold
from nilmtk_mc.report.viewer import Span

# A kettle that boils for half a sample is under its own threshold, yet misleads other models.
SURELY_ON_WATTS = 200


class Company(NamedTuple):
    """Another appliance that was on during one fault."""

    name: Hashable
    share: float  # of the fault's samples
    watts: float  # its mean in those


class Suspect(NamedTuple):
    """Another appliance that was on during a method's faults of one kind."""

    name: Hashable
    share: float  # of their energy
    usual: float  # its share of all the samples that were scored


class Fault(NamedTuple):
    """One run of wrong samples. Watts are means over those samples."""

    span: Span
    kwh: float
    measured: float
    predicted: float
    company: list[Company]  # the most energy first
    unmetered: float  # the watts of mains that no plug read


class Faults(NamedTuple):
    """All the misses, or all the false alarms, of one method for one appliance."""

    n_runs: int
    kwh: float
    suspects: list[Suspect]  # the furthest above its usual share first
    worst: list[Fault]


class FaultFinder:
    """Finds faults as the metrics `mae_missed` and `mae_false_alarms` define them."""

    def __init__(
        self,
        mains: pd.Series,
        truth: pd.DataFrame,
        period: int,
        on_watts: Mapping[Hashable, float] | None = None,
    ) -> None:
        self._times, self._period = truth.index, pd.Timedelta(period, "s")
        self._kwh_per_watt = period / 3.6e6
        self._plugs = {name: watts.to_numpy() for name, watts in truth.items()}
        self._unmetered = mains.to_numpy() - sum(map(np.nan_to_num, self._plugs.values()))
        self.thresholds = {name: on_threshold(name, on_watts) for name in truth}
        self._running = {
            name: watts >= min(self.thresholds[name], SURELY_ON_WATTS)
            for name, watts in self._plugs.items()
        }
        self._usual = {name: self._usual_shares(name) for name in truth}

    def find(self, name: Hashable, watts: pd.Series, n_worst: int) -> tuple[Faults, Faults]:
        """The misses and the false alarms in `watts`, which are predicted for appliance `name`."""
        truth, predicted, threshold = self._plugs[name], watts.to_numpy(), self.thresholds[name]
        # A row without a reading is neither on nor off, so it is in neither.
        missed = np.flatnonzero((truth >= threshold) & (predicted < threshold))
        invented = np.flatnonzero((truth < threshold) & (predicted >= threshold))
        return (
            self._faults(name, predicted, missed, n_worst),
            self._faults(name, predicted, invented, n_worst),
        )

    def _usual_shares(self, name: Hashable) -> dict[Hashable, float]:
        scored = ~np.isnan(self._plugs[name])
        return {
            other: float(running[scored].mean())
            for other, running in self._running.items()
            if other != name and scored.any()
        }

    def _faults(
        self, name: Hashable, predicted: np.ndarray, rows: np.ndarray, n_worst: int
    ) -> Faults:
        if not len(rows):
            return Faults(0, 0.0, [], [])
        kwh = np.abs(predicted[rows] - self._plugs[name][rows], dtype=float) * self._kwh_per_watt
        runs = run_numbers(self._times[rows], self._period)
        by_run = np.bincount(runs, kwh)
        worst = [
            self._fault(name, predicted, rows[slice(*runs.searchsorted([n, n + 1]))], by_run[n])
            for n in np.argsort(-by_run, kind="stable")[:n_worst]
        ]
        suspects = [
            Suspect(other, float(kwh[running].sum() / kwh.sum()), usual)
            for other, usual in self._usual[name].items()
            if (running := self._running[other][rows]).any()
        ]
        suspects.sort(key=lambda suspect: suspect.usual - suspect.share)
        return Faults(len(by_run), float(kwh.sum()), suspects, worst)

    def _fault(self, name: Hashable, predicted: np.ndarray, rows: np.ndarray, kwh: float) -> Fault:
        company = [
            Company(other, float(running.mean()), float(watts[rows[running]].mean()))
            for other, watts in self._plugs.items()
            if other != name and (running := self._running[other][rows]).any()
        ]
        return Fault(
            Span(self._times[rows[0]], self._times[rows[-1]] + self._period),
            float(kwh),
            float(self._plugs[name][rows].mean()),
            float(predicted[rows].mean()),
            sorted(company, key=lambda other: -other.share * other.watts),
            float(self._unmetered[rows].mean()),
        )
