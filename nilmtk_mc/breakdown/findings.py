"""What a model makes of a home, and how much of that may be told."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import numpy as np
import pandas as pd

from nilmtk_crf.base import ArrayDisaggregator
from nilmtk_crf.boosted.clustering import OFF_MARGIN
from nilmtk_crf.host.detection import run_numbers
from nilmtk_mc.datasets.names import label
from nilmtk_mc.datasets.summary import JOULES_PER_KWH

IDLE_QUANTILE = 0.01
LEAST_RUN_SHARE = 0.1  # of a typical run's energy


class Verdict(StrEnum):
    FOUND = "found"
    NOT_SURE = "not sure"
    NOT_FOUND = "not found"
    NOT_LOOKED_FOR = "not looked for"


@dataclass(frozen=True)
class Estimate:
    """One appliance's watts: the median and the mean under the model's probabilities."""

    likeliest: pd.Series
    expected: pd.Series

    @cached_property
    def is_on(self) -> np.ndarray:
        return _above_idle(self.likeliest) > OFF_MARGIN

    @cached_property
    def confidence(self) -> float:
        """How far the two estimates overlap, from 0 to 1.

        For a load that is either on or off, this is the F1 that the model expects of itself.
        It falls with each doubtful run that is counted, and with each that is left out.
        """
        likeliest, expected = _above_idle(self.likeliest), _above_idle(self.expected)
        both = likeliest.sum() + expected.sum()
        return float(2 * np.minimum(likeliest, expected).sum() / both) if both else 0.0

    def verdict(self, least_confidence: float) -> Verdict:
        if not self.is_on.any():
            return Verdict.NOT_FOUND
        return Verdict.FOUND if self.confidence >= least_confidence else Verdict.NOT_SURE

    def runs(self, period: float) -> pd.DataFrame:
        """The start, end and kWh of each use, without the flickers that are too small to be one."""
        watts, step = self.likeliest[self.is_on], pd.Timedelta(seconds=period)
        numbers = run_numbers(watts.index, step)
        times = watts.index.to_series().groupby(numbers)
        kwh = watts.groupby(numbers).sum() * period / JOULES_PER_KWH
        runs = pd.DataFrame({"start": times.first(), "end": times.last() + step, "kWh": kwh})
        # Half of the energy is in runs at least as large as the typical one.
        rising = np.sort(kwh)
        typical = rising[np.searchsorted(rising.cumsum(), rising.sum() / 2)]
        return runs[kwh >= LEAST_RUN_SHARE * typical].reset_index(drop=True)


def estimates_of(model: ArrayDisaggregator, mains: pd.DataFrame) -> dict[str, Estimate]:
    if model.params.get("adapt"):
        model = model.adapted_to(mains)
    [likeliest], [expected] = model.disaggregate_chunk([mains]), model.expected_watts([mains])
    return {
        label(name): Estimate(*(own.iloc[:, place].astype(float) for own in (likeliest, expected)))
        for place, name in enumerate(model.appliances_)
    }


def _above_idle(watts: pd.Series) -> np.ndarray:
    return np.maximum(watts.to_numpy() - watts.quantile(IDLE_QUANTILE), 0)
