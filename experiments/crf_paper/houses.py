"""The paper's two houses, read from NILMTK files into tables of "mains" and appliances."""

from pathlib import Path

import nilmtk
import pandas as pd

from experiments.tasks import MAINS_COLUMNS
from nilmtk_crf.host import frames
from nilmtk_crf.host.dataset import open_dataset
from nilmtk_crf.host.signal_source import SignalSource
from nilmtk_crf.host.signals import mains_signals
from nilmtk_crf.paper.quantisers import AMPDS2_BOUNDS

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
        elec = _elec(dataset, building, usual=2)
        try:
            meters = {name: [elec[name]] for name in SEVEN_LOADS}
            meters["sockets"] = [elec["sockets", 1], elec["sockets", 2]]
        except KeyError as error:
            raise ValueError(f"{path} lacks {error}, which REDD house 2 has.") from error
        return _table({"mains": [elec.mains()]} | meters, REDD_PERIOD)


def read_ampds(path: Path, building: int | None = None, signal: str | None = None) -> pd.DataFrame:
    """Those meters of Table 2 that the file has, under their codes, and perhaps a second signal."""
    with open_dataset(path) as dataset:
        elec, meters = _elec(dataset, building, usual=1), {}
        for appliance in elec.appliances:
            name = appliance.metadata.get("original_name")
            if (code := AMPDS_NAMES.get(name, name)) in AMPDS2_BOUNDS:
                meters[code] = [elec[appliance.metadata["meters"][0]]]
        if not meters:
            raise ValueError(f"{path} has none of the meters {list(AMPDS2_BOUNDS)}.")
        table = _table({"mains": [elec.mains()]} | dict(sorted(meters.items())), AMPDS_PERIOD)
        whole = {elec.building(): {"start_time": None, "end_time": None}}
    if signal:
        source = {"train": {"datasets": {"ampds": {"path": path, "buildings": whole}}}}
        signals = mains_signals(table[["mains"]], frames.ACTIVE, [signal], SignalSource(source))
        table[f"mains {signal}"] = signals.iloc[:, 1]
    return table.dropna()


def appliances_of(table: pd.DataFrame) -> list[str]:
    return [name for name in table.columns if name not in MAINS_COLUMNS]


def _elec(dataset: nilmtk.DataSet, building: int | None, usual: int) -> nilmtk.MeterGroup:
    numbers = list(dataset.buildings)
    building = building or (numbers[0] if len(numbers) == 1 else usual)
    if building not in numbers:
        raise ValueError(f"The file has no building {building}, only {numbers}.")
    return dataset.buildings[building].elec


def _table(meters: dict[str, list], period: int) -> pd.DataFrame:
    def watts(meter: nilmtk.ElecMeter) -> pd.Series:
        frame = next(meter.load(physical_quantity="power", sample_period=period))
        return frame[frames.power_label(frame, str(meter))]

    return pd.DataFrame({name: sum(map(watts, own)) for name, own in meters.items()}).dropna()
