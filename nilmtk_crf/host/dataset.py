"""Opening a NILMTK file without side effects, and times in its zone."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import nilmtk
import pandas as pd
import tables

from nilmtk_crf.host.files import PathLike
from nilmtk_crf.host.quiet import quiet


@contextmanager
def open_dataset(path: PathLike) -> Iterator[nilmtk.DataSet]:
    """A data set that leaves no trace in the registries that NILMTK shares between all files."""
    if not Path(path).is_file():
        raise FileNotFoundError(f"there is no file {path}")
    meters, devices = nilmtk.global_meter_group.meters, nilmtk.ElecMeter.meter_devices
    with ExitStack() as opened:
        opened.callback(meters.__setitem__, slice(None), list(meters))
        opened.callback(devices.update, dict(devices))
        try:
            with quiet():
                store = opened.enter_context(closing(nilmtk.HDFDataStore(str(path))))
                dataset = nilmtk.DataSet().import_metadata(store)
        except (tables.HDF5ExtError, AttributeError):
            problem = "is cut off or not a NILMTK file; make one with nilmtk-mc convert"
            raise ValueError(f"{path} {problem}") from None
        if "timezone" not in dataset.metadata:
            raise ValueError(f"{path} names no time zone in its metadata")
        yield dataset


def local_time(time: object, timezone: str | None) -> pd.Timestamp | None:
    """A bound of a window. NILMTK's `set_window` refuses zones, and times at a clock change."""
    if time is None:
        return None
    stamp = pd.Timestamp(str(time))
    if stamp.tz is not None:
        return stamp.tz_convert(timezone)
    return stamp.tz_localize(timezone, ambiguous=True, nonexistent="shift_forward")
