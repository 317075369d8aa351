"""The paper's two houses, read from NILMTK files into tables of "mains" and appliances."""

from collections.abc import Sequence
from pathlib import Path

import nilmtk
import pandas as pd

from experiments.tasks import MAINS_COLUMNS
from nilmtk_crf.host.dataset import open_dataset
from nilmtk_crf.host.signals import LABELS
from nilmtk_crf.paper.quantisers import AMPDS2_BOUNDS
from nilmtk_mc.datasets import lookup
from nilmtk_mc.experiment.buildings import Meters, find_meters, read_building

REDD_PERIOD, AMPDS_PERIOD = 3, 60

# Truth and predictions both go through these states, so that no quantiser marks its own work.
REDD_STATES: dict[str, list[float]] = {
    "light": [15, 100],
    "electric stove": [15],
    "microwave": [20, 500],
    "washer dryer": [30],
    "fridge": [50, 300],
    "dish washer": [10, 600],
    "waste disposal unit": [15],
    "sockets": [20, 500],
}
SEVEN_LOADS = [name for name in REDD_STATES if name != "sockets"]

# What a file made by `nilmtk-mc convert csv` may call an AMPds2 meter.
AMPDS_NAMES = {
    "tumble dryer": "CDE",
    "dish washer": "DWE",
    "fridge": "FGE",
    "electric furnace": "FRE",
    "heat pump": "HPE",
    "electric oven": "WOE",
}


def read_redd(path: Path, building: int | None = None) -> pd.DataFrame:
    """REDD house 2, with both kitchen outlets summed as "sockets"."""
    with open_dataset(path) as dataset:
        names = [*SEVEN_LOADS, "sockets", "sockets 2"]
        meters = find_meters(_elec(dataset, building, usual=2), names)
        if meters.absent:
            raise ValueError(f"{path} lacks {', '.join(meters.absent)}, which REDD house 2 has.")
        table = _table(meters, REDD_PERIOD)
    table["sockets"] += table.pop("sockets 2")
    return table


def read_ampds(path: Path, building: int | None = None, signal: str | None = None) -> pd.DataFrame:
    """Those meters of Table 2 that the file has, under their codes, and perhaps a second signal."""
    with open_dataset(path) as dataset:
        elec, meters = _elec(dataset, building, usual=1), {}
        for appliance in elec.appliances:
            name = appliance.metadata.get("original_name")
            if (code := AMPDS_NAMES.get(name, name)) in AMPDS2_BOUNDS:
                meters[code] = elec[appliance.metadata["meters"][0]]
        if not meters:
            raise ValueError(f"{path} has none of the meters {list(AMPDS2_BOUNDS)}.")
        found = Meters(lookup.find_mains(elec), dict(sorted(meters.items())), {})
        table = _table(found, AMPDS_PERIOD, [signal] if signal else [])
    if signal and f"mains {signal}" not in table:
        raise ValueError(f"The mains of {path} have no {signal!r}.")
    return table


def appliances_of(table: pd.DataFrame) -> list[str]:
    return [name for name in table.columns if name not in MAINS_COLUMNS]


def _elec(dataset: nilmtk.DataSet, building: int | None, usual: int) -> nilmtk.MeterGroup:
    numbers = list(dataset.buildings)
    building = building or (numbers[0] if len(numbers) == 1 else usual)
    if building not in numbers:
        raise ValueError(f"The file has no building {building}, only {numbers}.")
    return dataset.buildings[building].elec


def _table(meters: Meters, period: int, signals: Sequence[str] = ()) -> pd.DataFrame:
    names = {LABELS[signal]: f"mains {signal}" for signal in signals}
    building = read_building(meters, nilmtk.TimeFrame(), period, signals=names)
    mains = building.mains.set_axis([names.get(label, "mains") for label in building.mains], axis=1)
    return mains.join(building.plugs).dropna()
