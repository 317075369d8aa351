"""A home's electricity shared out: the appliances found, the always-on load, and the rest."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from nilmtk_crf.base import ArrayDisaggregator
from nilmtk_mc.breakdown.findings import Verdict, estimates_of
from nilmtk_mc.breakdown.meter import DAY, HOUR, Meter
from nilmtk_mc.datasets.names import label
from nilmtk_mc.datasets.summary import JOULES_PER_KWH
from nilmtk_mc.shipped.card import Rules

ALWAYS_ON, UNEXPLAINED = "always on", "everything else"
BOUGHT, RETURNED = "from the grid", "sent to the grid"
OWN_NAMES = (ALWAYS_ON, UNEXPLAINED, BOUGHT, RETURNED)
LEAST_SECONDS = 12 * HOUR  # of readings, to look for appliances or for the always-on load


class Breakdown:
    def __init__(
        self, meter: Meter, model: ArrayDisaggregator, rules: Rules, appliances: Sequence[str]
    ) -> None:
        """Look for those of the `appliances` that the model knows."""
        if taken := set(appliances) & set(OWN_NAMES):
            raise ValueError(
                f"an appliance cannot be called {min(taken)!r}, as a part of the total is"
            )
        searched, estimates = meter.signals[:0], {}
        known = set(map(label, model.appliances_))
        if meter.period == model.sample_period_ and known & set(appliances):
            searched = meter.signals[meter.detailed()]
        if (seconds := len(searched) * meter.period) >= LEAST_SECONDS:
            estimates = estimates_of(model, searched)
        verdicts = dict.fromkeys(appliances, Verdict.NOT_LOOKED_FOR)
        for name in estimates.keys() & verdicts.keys():
            verdicts[name] = estimates[name].verdict(rules.least_confidence)
        self.meter, self.rules, self.verdicts = meter, rules, verdicts
        self.found = {name: estimates[name] for name in verdicts if verdicts[name] == Verdict.FOUND}
        self.searched_seconds = seconds * bool(estimates)  # of readings that the model was given
        self.model_period = model.sample_period_

    @cached_property
    def watts(self) -> pd.DataFrame:
        """Each part's mean estimate. Unless the home generates, each row adds up to mains."""
        mains = self.meter.watts
        parts = pd.DataFrame({name: own.expected for name, own in self.found.items()}, mains.index)
        parts = parts.fillna(0)
        left = (mains - parts.sum(axis=1)).clip(lower=0)
        if self.meter.shows_hours and self.meter.seconds >= LEAST_SECONDS:
            floor = self.meter.floor()
            # What is always on stays on while panels feed it.
            parts[ALWAYS_ON] = floor if self.meter.generates else np.minimum(floor, left)
            left = (left - parts[ALWAYS_ON]).clip(lower=0)
        return parts.assign(**{UNEXPLAINED: left})

    @cached_property
    def kwh(self) -> pd.DataFrame:
        """At each row: the parts, then what the meter counted in each direction."""
        mains = self.meter.watts
        flows = {BOUGHT: mains.clip(lower=0)}
        if self.meter.generates:
            flows[RETURNED] = (-mains).clip(lower=0)
        return self.watts.assign(**flows).mul(self.meter.durations / JOULES_PER_KWH, axis=0)

    def range_of(self, appliance: str) -> tuple[float, float]:
        """The least and the most kWh that are likely. NaN if the model's errors are not known."""
        kwh = self.kwh[appliance].sum()
        factor = self.rules.factor(appliance, self.searched_seconds / DAY, self.meter.generates)
        most = np.inf if self.meter.generates else self.kwh[BOUGHT].sum()
        return kwh / factor, np.minimum(kwh * factor, most)

    @cached_property
    def runs(self) -> dict[str, pd.DataFrame]:
        return {name: own.runs(self.meter.period) for name, own in self.found.items()}
