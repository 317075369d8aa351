"""Pecan Street's Dataport: CSV exports that each hold many homes, in no particular order."""

import pickle
import tempfile
from array import array
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
import pandas as pd
from nilmtk.dataset_converters.dataport.csv_converter import COL_MAPPING
from tqdm import tqdm

from nilmtk_crf.host.files import PathLike
from nilmtk_crf.host.frames import ACTIVE
from nilmtk_mc.datasets import timestamps, zones
from nilmtk_mc.datasets.published.descriptions import Descriptions
from nilmtk_mc.datasets.source import column_positions, files_in, read_chunks, reading_bar
from nilmtk_mc.datasets.store import SECOND, Metadata, Store, meter_device, new_store
from nilmtk_mc.errors import about
from nilmtk_mc.files import check_output

TIME_COLUMNS = ("localminute", "local_15min")
GENERATION = ["solar", "solar2"]
NOT_CIRCUITS = ["dataid", "use", "grid", "gen", *GENERATION, "leg1v", "leg2v"]
# NILMTK takes the cooker hood for a stove.
CIRCUITS = COL_MAPPING | {"venthood1": {"type": "fan"}}


class Rows(NamedTuple):
    """Some of the rows of one home."""

    times: np.ndarray  # nanoseconds
    local: bool  # whether the times are clock readings and not UTC
    watts: dict[str, np.ndarray]  # by circuit, with mains as "use"


def convert_dataport(
    input: PathLike,
    output: PathLike,
    *,
    dataids: Collection[int] | None = None,
    overwrite: bool = False,
) -> None:
    """Convert an export or a folder of exports; each home's `dataid` is its building number.

    `dataids` picks homes. A metadata.csv beside the exports adds where each home is.
    """
    exports = _exports(Path(input))
    check_output(output, overwrite, exports)
    places = _places(Path(input))
    dataset = Descriptions.from_nilmtk("dataport").dataset
    devices: dict[str, Metadata] = {}
    # One pass deals the rows out by home to a scratch file, so only one home is ever in memory.
    with (
        new_store(output, dataset["timezone"]) as store,
        tempfile.TemporaryFile(dir=Path(output).expanduser().resolve().parent) as scratch,
    ):
        homes = _deal_out(exports, dataids, scratch)
        if absent := set(dataids or ()) - homes.keys():
            raise ValueError(f"dataid {min(absent)} has no readings in {input}")
        for dataid in sorted(homes):
            pieces = list(_collect(scratch, homes[dataid]))
            building = _write_home(store, dataid, pieces, dataset["timezone"], devices)
            if building["elec_meters"]:
                store.describe_building(building | places.get(dataid, {}))
        store.describe_dataset(dataset, devices)


def _exports(input: Path) -> list[Path]:
    files = [
        path
        for path in files_in(input, ".csv", ".csv.gz")
        if path == input or not _is_metadata(path)
    ]
    if not files:
        raise ValueError(f"found no CSV export in {input}")
    for path in files:
        if not column_positions(path, required=["dataid"]).keys() & TIME_COLUMNS:
            raise ValueError(f"{path} has no column 'localminute' or 'local_15min'")
    return files


def _is_metadata(path: Path) -> bool:
    return "metadata" in path.name.lower()


def _places(input: Path) -> dict[int, Metadata]:
    folder = input if input.is_dir() else input.parent
    path = next(filter(_is_metadata, sorted(folder.glob("*.csv"))), None)
    if path is None:
        return {}
    with about(path):
        table = pd.read_csv(path, encoding="ISO-8859-1", dtype=str)
    table = table.reindex(columns=["dataid", "city", "state"]).fillna("").astype(str)
    return {
        int(dataid): {"geo_location": {"locality": ", ".join(filter(None, place)), "country": "US"}}
        for dataid, *place in table.itertuples(index=False)
        if dataid.isdigit()  # which the row of descriptions is not
    }


def _deal_out(
    exports: list[Path], dataids: Collection[int] | None, scratch: IO[bytes]
) -> dict[int, array]:
    """Returns where in `scratch` the rows of each home are."""
    homes: dict[int, array] = defaultdict(lambda: array("q"))
    periods: dict[str, Path] = {}
    with reading_bar(exports) as bar:
        for path in exports:
            with about(path):
                for dataid, period, rows in _read_export(path, dataids, bar):
                    periods.setdefault(period, path)
                    homes[dataid].append(scratch.tell())
                    pickle.dump(rows, scratch)
            if len(set(periods.values())) > 1:
                mixture = " and ".join(f"{path} ({period})" for period, path in periods.items())
                raise ValueError(f"{mixture} differ in period; convert them separately")
    return homes


def _read_export(
    path: Path, dataids: Collection[int] | None, bar: tqdm
) -> Iterator[tuple[int, str, Rows]]:
    names = list(column_positions(path))
    time = next(name for name in TIME_COLUMNS if name in names)
    numbers = [name for name in names if name != time and not name.startswith("unnamed:")]
    circuits = [name for name in numbers if name not in NOT_CIRCUITS]
    dtypes = dict.fromkeys(numbers, "float64") | {time: "category"}
    for chunk in read_chunks(path, bar, len(names), header=0, names=names, dtype=dtypes):
        chunk.index += 2  # line numbers, for errors
        chunk = chunk[chunk["dataid"].isin(dataids) if dataids else chunk["dataid"].notna()]
        if chunk.empty:
            continue
        times, offsets = timestamps.parse(timestamps.split(chunk[time]), None)
        period = "1 second" if (times % (60 * SECOND)).any() else "1 minute"
        period = "15 minutes" if time == "local_15min" else period

        table = np.column_stack([_consumption(chunk), chunk[circuits].to_numpy()]) * 1000
        for dataid, rows in chunk.groupby("dataid").indices.items():
            home = table[rows].astype(np.float32)
            metered = np.flatnonzero(~np.isnan(home).all(axis=0))
            watts = {["use", *circuits][column]: home[:, column] for column in metered}
            yield int(dataid), period, Rows(times[rows], offsets is None, watts)


def _consumption(chunk: pd.DataFrame) -> pd.Series:
    """Old exports have it as "use"; in current ones it is the grid plus what the home makes."""
    supply = chunk.reindex(columns=["use", "grid", "gen", *GENERATION])
    made = supply[GENERATION].sum(axis=1, min_count=1).fillna(supply["gen"]).fillna(0)
    return supply["use"].fillna(supply["grid"] + made)


def _collect(scratch: IO[bytes], positions: array) -> Iterator[Rows]:
    for position in positions:
        scratch.seek(position)
        yield pickle.load(scratch)


def _write_home(
    store: Store, dataid: int, pieces: list[Rows], timezone: str, devices: dict[str, Metadata]
) -> Metadata:
    """Adds the home's meter devices to `devices`, and returns its description."""
    times = np.concatenate([rows.times for rows in pieces])
    local = np.concatenate([np.full(len(rows.times), rows.local) for rows in pieces])
    if local.any():
        times[local] = zones.localize(pd.DatetimeIndex(times[local]), timezone).asi8
    order = np.argsort(times, kind="stable")
    times = times[order]

    building: Metadata = {"instance": dataid, "original_name": dataid}
    building |= {"elec_meters": {}, "appliances": []}
    if times[0] == times[-1]:
        return building
    device = meter_device(np.unique(times), [ACTIVE])
    devices[device["model"]] = device
    instances: Counter[str] = Counter()
    circuits = {name for rows in pieces for name in rows.watts}
    for meter, circuit in enumerate(sorted(circuits, key=lambda name: (name != "use", name)), 1):
        parts = [rows.watts.get(circuit, np.full(len(rows.times), np.nan, "f4")) for rows in pieces]
        store.append(dataid, meter, times, np.concatenate(parts)[order])
        wiring = {"site_meter": True} if circuit == "use" else {"submeter_of": 0}
        building["elec_meters"][meter] = {"device_model": device["model"], **wiring}
        if circuit != "use":
            appliance = {"type": "unknown", **CIRCUITS.get(circuit, {}), "original_name": circuit}
            instances[appliance["type"]] += 1
            appliance |= {"instance": instances[appliance["type"]], "meters": [meter]}
            building["appliances"].append(appliance)
    return building
