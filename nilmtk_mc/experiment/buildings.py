"""One building's mains and plugs, read from a NILMTK file onto one grid of times."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from nilmtk import ElecMeter, MeterGroup, TimeFrame

from nilmtk_crf.host import frames
from nilmtk_crf.host.meters import period_means
from nilmtk_mc.datasets import lookup
from nilmtk_mc.datasets.names import MAINS, MAINS_TYPES
from nilmtk_mc.datasets.strays import refuse_strays

USUAL_POWER = {"mains": MAINS_TYPES, "appliance": MAINS_TYPES}


@dataclass(frozen=True)
class Window:
    """One building's entry under "train" or "test"."""

    stage: str
    dataset: Hashable
    number: int
    path: Path
    open_ended: bool  # whether the experiment left out the start or the end

    def __str__(self) -> str:
        return f"{self.stage} data {self.dataset}, building {self.number}"

    @property
    def home(self) -> tuple[Path, int]:
        """What is the same for all the windows of one building."""
        return self.path, self.number


@dataclass(frozen=True)
class Building:
    """The rows at which a building's mains has a reading.

    `mains` has NILMTK's column labels: power first, then any extra signals. `plugs` has the same
    index and a column for each metered appliance, with NaN where that plug has no reading.
    `absent` says why each other appliance has no column.
    """

    mains: pd.DataFrame
    plugs: pd.DataFrame
    absent: Mapping[str, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.mains)

    def rows(self, which: np.ndarray | slice) -> Building:
        plugs = self.plugs.iloc[which].dropna(axis=1, how="all")
        return replace(self, mains=self.mains.iloc[which], plugs=plugs)

    def labelled(self) -> Building:
        """Without the rows at which no plug has a reading."""
        return self.rows(self.plugs.notna().any(axis=1).to_numpy())

    def summed(self) -> Building:
        """With the sum of the plugs as mains, on the rows at which all of them have a reading."""
        whole = self.rows(self.plugs.notna().all(axis=1).to_numpy())
        total = whole.plugs.sum(axis=1).to_frame().set_axis(self.mains.columns[:1], axis=1)
        return replace(whole, mains=total)


class Data(NamedTuple):
    train: dict[Window, Building]
    test: dict[Window, Building]


@dataclass(frozen=True)
class Meters:
    """A building's mains, the plugs that were asked for, and why it lacks the others."""

    mains: lookup.Meter
    plugs: dict[str, lookup.Meter]
    absent: dict[str, str]


def share_rows(one: Building, other: Building) -> bool:
    # Windows that meet within a period both have a row for it.
    return len(one.mains.index.intersection(other.mains.index)) > 1


def find_meters(elec: MeterGroup, appliances: Sequence[str]) -> Meters:
    return Meters(lookup.find_mains(elec), *lookup.find_plugs(elec, appliances))


def read_building(
    meters: Meters,
    span: TimeFrame,
    period: int,
    power: Mapping[str, Sequence[str]] = USUAL_POWER,
    signals: Collection[Hashable] = (),
) -> Building:
    """Means over each period, as NILMTK's API would load them.

    Each meter gives the first type of power that it has, of those in `power`. Mains also gives
    those of the `signals`, such as ("current", ""), that it has.
    """
    label = _power_label(meters.mains, MAINS, power["mains"])
    mains = _read(meters.mains, MAINS, span, period, [label, *signals])
    mains = mains[mains.iloc[:, 0].notna()]
    plugs, absent = {}, dict(meters.absent)
    for name, meter in meters.plugs.items():
        label = _power_label(meter, name, power["appliance"])
        try:
            watts = _read(meter, name, span, period, [label]).iloc[:, 0].reindex(mains.index)
        except lookup.NoReadings as error:
            absent[name] = str(error)
            continue
        if watts.count():
            plugs[name] = watts
        else:
            absent[name] = f"{name} has no readings at the times at which mains has"
    return Building(mains, pd.DataFrame(plugs, mains.index, dtype=np.float32), absent)


def _power_label(meter: lookup.Meter, what: str, kinds: Sequence[str]) -> tuple[str, str]:
    types = lookup.power_types(meter)
    for kind in kinds:
        if kind in types:
            return "power", kind
    has = " and ".join(sorted(types)) or "no"
    raise ValueError(f"{what} has {has} power, not {' or '.join(kinds)}")


def _read(
    meter: lookup.Meter, what: str, span: TimeFrame, period: int, labels: Sequence[Hashable]
) -> pd.DataFrame:
    """Those of the columns that the meter has. The legs of a supply are added up."""
    legs = ((part, _checked_readings(part, what, span, period)) for part in lookup.parts(meter))
    return period_means(legs, period, labels).rename_axis(columns=["physical_quantity", "type"])


def _checked_readings(part: ElecMeter, what: str, span: TimeFrame, period: int) -> pd.DataFrame:
    readings = lookup.readings_within(part, span, what)
    refuse_strays(readings.index, lambda _: what, "leave it out with start_time or end_time")
    frames.check_size(int((readings.index[-1] - readings.index[0]).total_seconds() / period))
    return readings
