"""One Dataport home: from its rows, as they came in the exports, to its meters."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from nilmtk.dataset_converters.dataport.csv_converter import COL_MAPPING

from nilmtk_crf.host.frames import ACTIVE
from nilmtk_mc.datasets import strays, zones
from nilmtk_mc.datasets.published.dataport_mains import SUPPLIES, consumption
from nilmtk_mc.datasets.store import Metadata, Store

MOST_WATTS = 100_000  # more than a 400 A supply carries
# NILMTK takes the cooker hood for a stove, and calls the clothes dryers spin dryers.
CIRCUITS = COL_MAPPING | {"venthood1": {"type": "fan"}}
DRYERS = ("drye1", "dryg1")


class Rows(NamedTuple):
    """Some of the rows of one home."""

    export: Path
    times: np.ndarray  # nanoseconds
    local: np.ndarray  # which of the times are clock readings and not UTC
    watts: dict[str, np.ndarray]  # the columns that are not blank throughout


def write_home(store: Store, dataid: int, pieces: list[Rows], timezone: str) -> Metadata:
    """Returns the home's description."""
    building: Metadata = {"instance": dataid, "original_name": dataid}
    building |= {"elec_meters": {}, "appliances": []}
    table = _Table(pieces, timezone)
    if len(table.times) < 2:
        return building
    device = store.add_device(table.times, [ACTIVE])

    def add_meter(watts: np.ndarray | None, wiring: Metadata) -> int | None:
        if watts is None or np.isnan(watts).all():
            return None
        meter = len(building["elec_meters"]) + 1
        store.append(dataid, meter, table.times, watts)
        building["elec_meters"][meter] = device | wiring
        return meter

    circuits = [name for name in table.names if name not in SUPPLIES]
    supplies = {name: table.column(name) for name in table.names if name in SUPPLIES}
    mains, notes = consumption(supplies, map(table.column, circuits))
    add_meter(mains, {"site_meter": True})
    instances: Counter[str] = Counter()
    for circuit in circuits:
        if meter := add_meter(table.column(circuit), {"submeter_of": 0}):
            for appliance in _appliances(circuit):
                instances[appliance["type"]] += 1
                appliance |= {"instance": instances[appliance["type"]], "meters": [meter]}
                building["appliances"].append(appliance)
    if table.spikes:
        counts = ", ".join(f"{count:,} of {name}" for name, count in table.spikes.items())
        notes.append(f"Left out as infinite or beyond {MOST_WATTS // 1000} kW: {counts}")
    return building | {"notes": notes}


def _appliances(circuit: str) -> list[Metadata]:
    """A dryer keeps NILMTK's type too, for experiments written against it."""
    appliance = {"type": "unknown", **CIRCUITS.get(circuit, {}), "original_name": circuit}
    if circuit in DRYERS:
        return [appliance | {"type": "tumble dryer", "dominant_appliance": True}, appliance]
    return [appliance]


class _Table:
    """A home's rows in the order of time, each time once. Columns are put together on demand."""

    def __init__(self, pieces: Sequence[Rows], timezone: str) -> None:
        self._pieces = pieces
        self._ends = np.cumsum([len(rows.times) for rows in pieces])
        self.names = sorted({name for rows in pieces for name in rows.watts})
        self.spikes: dict[str, int] = {}

        times = np.concatenate([rows.times for rows in pieces])
        if (local := np.concatenate([rows.local for rows in pieces])).any():
            times[local] = zones.localize(pd.DatetimeIndex(times[local]), timezone).asi8
        self.times, self._places = np.unique(times, return_inverse=True)
        index = pd.to_datetime(self.times, utc=True).tz_convert(timezone)
        strays.refuse_strays(
            index, lambda t: self._export_of(int(np.argmax(times == t.value))), "mend that row"
        )

    def column(self, name: str) -> np.ndarray:
        """Watts at each of `times`. Of several readings at one time the first is kept."""
        watts = np.concatenate(
            [rows.watts.get(name, np.full(len(rows.times), np.nan, "f4")) for rows in self._pieces]
        )
        if spikes := np.count_nonzero(np.abs(watts) > MOST_WATTS):
            self.spikes[name] = int(spikes)
        rows = np.flatnonzero(np.abs(watts) <= MOST_WATTS)
        first = np.full(len(self.times), len(watts))
        np.minimum.at(first, self._places[rows], rows)
        self._refuse_other_quantities(name, watts, rows, first[self._places[rows]])
        return np.append(watts, np.float32(np.nan))[first]

    def _refuse_other_quantities(
        self, name: str, watts: np.ndarray, rows: np.ndarray, kept: np.ndarray
    ) -> None:
        """Exports that overlap may differ here and there, but not in most readings."""
        rows, kept = rows[rows != kept], kept[rows != kept]
        differ = np.flatnonzero(np.abs(watts[rows] - watts[kept]) > 1)
        if len(differ) > len(rows) / 2:
            one, other = self._export_of(kept[differ[0]]), self._export_of(rows[differ[0]])
            if one != other:
                raise ValueError(
                    f"{one} and {other} give different readings of {name} at the same times; "
                    "keep only the files of real power"
                )

    def _export_of(self, row: int) -> Path:
        return self._pieces[int(np.searchsorted(self._ends, row, side="right"))].export
