"""Writing NILMTK's HDF5 format, a piece at a time."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import tables

from nilmtk_crf.host.frames import ACTIVE
from nilmtk_crf.support.files import PathLike, whole_file
from nilmtk_crf.support.quiet import keeping_warning_filters

Measurement = tuple[str, str]  # NILMTK's column label, such as ("power", "active")
Metadata = dict[str, Any]

SECOND = 10**9
ROWS_AT_ONCE = 1_000_000
# Every open table keeps buffers, and a file has hundreds of tables.
SMALL_CACHES = {"node_cache_slots": 4, "io_buffer_size": 2**19}


class Store:
    """Takes readings in any order, and the metadata that describes them."""

    def __init__(self, hdf: pd.HDFStore, timezone: str) -> None:
        self._hdf = hdf
        self._timezone = timezone
        self._latest: dict[tuple[int, int], int] = {}
        self._unsorted: set[tuple[int, int]] = set()
        self.devices: dict[str, Metadata] = {}  # those that the buildings refer to

    def append(
        self,
        building: int,
        meter: int,
        times: np.ndarray,
        values: np.ndarray,
        measurements: Sequence[Measurement] = (ACTIVE,),
    ) -> None:
        """Add readings: `times` (n,) in UTC nanoseconds, `values` (n,) or (n, measurements).

        Empty readings are left out. Of several at one time the first is kept, as in NILMTK.
        """
        values = values.astype(np.float32, copy=False).reshape(len(times), len(measurements))
        present = ~np.isnan(values).all(axis=1)
        if not present.all():
            times, values = times[present], values[present]
        if not (times[1:] > times[:-1]).all():
            times, first = np.unique(times, return_index=True)
            values = values[first]
        latest = self._latest.get((building, meter), -1)
        if len(times) and times[0] == latest:
            times, values = times[1:], values[1:]
        if not len(times):
            return
        if times[0] < latest:
            self._unsorted.add((building, meter))
        self._latest[building, meter] = max(latest, times[-1])

        index = pd.DatetimeIndex(times.view("M8[ns]"), tz="UTC").tz_convert(self._timezone)
        columns = pd.MultiIndex.from_tuples(measurements, names=["physical_quantity", "type"])
        # A table index takes longer to build than all the rest, and a scan is quick without it.
        self._hdf.append(
            _location(building, meter),
            pd.DataFrame(values, index, columns, copy=False),
            index=False,
            expectedrows=ROWS_AT_ONCE,
        )

    def add_device(self, times: np.ndarray, measurements: Sequence[Measurement]) -> Metadata:
        """Keep the `meter_device` of these times. Returns how a meter refers to it."""
        device = meter_device(times, measurements)
        self.devices[device["model"]] = device
        return {"device_model": device["model"]}

    def meters(self, building: int) -> set[int]:
        """The meters of a building that have readings."""
        return {meter for home, meter in self._latest if home == building}

    def describe_building(self, metadata: Metadata) -> None:
        """Finish a building, whose metadata lists exactly the meters that have readings."""
        building = metadata["instance"]
        meters = {}
        for meter, description in metadata["elec_meters"].items():
            if (building, meter) in self._unsorted:
                self._sort(building, meter)
            meters[meter] = {**description, "data_location": _location(building, meter)}
        node = self._hdf.get_node(f"/building{building}")
        node._v_attrs.metadata = {**metadata, "elec_meters": meters}
        # HDF5 holds on to a little memory for each table until its file is closed.
        self._hdf.close()
        self._hdf.open("a", **SMALL_CACHES)

    def describe_dataset(self, metadata: Metadata) -> None:
        if not self._latest:
            raise ValueError("the input holds no readings")
        added = {"timezone": self._timezone, "meter_devices": self.devices}
        self._hdf.root._v_attrs.metadata = metadata | added

    def _sort(self, building: int, meter: int) -> None:
        readings = self._hdf.select(_location(building, meter))
        self._hdf.remove(_location(building, meter))
        del self._latest[building, meter]
        self.append(building, meter, readings.index.asi8, readings.to_numpy(), list(readings))


@contextmanager
def new_store(path: PathLike, timezone: str) -> Iterator[Store]:
    """A store that appears at `path` once the block has succeeded."""
    with whole_file(path) as scratch, keeping_warning_filters:
        # NILMTK's format keeps its metadata pickled; there is nothing a user could do about it.
        warnings.filterwarnings("ignore", ".*pickle", module="tables")
        try:
            with pd.HDFStore(scratch, "w", complevel=5, complib="blosc:lz4", **SMALL_CACHES) as hdf:
                yield Store(hdf, timezone)
            _read_back(scratch)
        except tables.HDF5ExtError as error:
            raise OSError(f"could not write {path}; is the disk full?") from error


def meter_device(times: np.ndarray, measurements: Sequence[Measurement]) -> Metadata:
    """Describe a meter from two or more sorted times; "model" is the name to file it under."""
    steps = np.diff(times) / SECOND
    period = max(1, round(np.quantile(steps, 0.5, method="lower")))
    # NILMTK repeats a reading for this long, so allow for jitter but for no missing sample.
    longest = int(np.ceil(steps[steps < 2 * period].max(initial=period)))
    quantities = ", ".join(" ".join(measurement).strip() for measurement in measurements)
    return {
        # NILMTK pools the devices of all open files by name, so the name must say everything.
        "model": f"{quantities} every {period} to {longest} s",
        "sample_period": period,
        "max_sample_period": longest,
        "measurements": [
            {"physical_quantity": quantity, "type": kind or None} for quantity, kind in measurements
        ],
    }


def _location(building: int, meter: int) -> str:
    return f"/building{building}/elec/meter{meter}"


def _read_back(path: Path) -> None:
    """PyTables ignores write errors while it flushes and closes; reading brings them out."""
    with tables.open_file(path, **SMALL_CACHES) as file:
        for group in [file.root, *file.root]:
            if "metadata" not in group._v_attrs:
                raise tables.HDF5ExtError(f"{group} has lost its metadata")
        for table in file.walk_nodes("/", "Table"):
            for start in range(0, table.nrows, ROWS_AT_ONCE):
                table.read(start, start + ROWS_AT_ONCE)
