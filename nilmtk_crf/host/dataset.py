"""Opening a NILMTK file without side effects, and times in its zone."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import lru_cache
from pathlib import Path
from pickle import UnpicklingError

import nilmtk
import pandas as pd
import tables

from nilmtk_crf.host.pickles import check_pickles
from nilmtk_crf.support.files import PathLike
from nilmtk_crf.support.quiet import quiet


@contextmanager
def open_dataset(path: PathLike) -> Iterator[nilmtk.DataSet]:
    """A data set that runs no code, and leaves no trace in NILMTK's registries of all files."""
    if not Path(path).is_file():
        raise FileNotFoundError(f"there is no file {path}")
    status = Path(path).stat()
    _check_once(Path(path), (status.st_dev, status.st_ino, status.st_size, status.st_ctime_ns))
    meters, devices = nilmtk.global_meter_group.meters, nilmtk.ElecMeter.meter_devices
    with ExitStack() as opened:
        opened.callback(meters.__setitem__, slice(None), list(meters))
        opened.callback(devices.update, dict(devices))
        try:
            with quiet():
                store = opened.enter_context(closing(nilmtk.HDFDataStore(str(path))))
                dataset = nilmtk.DataSet().import_metadata(store)
        except tables.HDF5ExtError, AttributeError, LookupError, TypeError, ValueError:
            raise _not_nilmtk(path) from None
        if "timezone" not in dataset.metadata:
            raise ValueError(f"{path} names no time zone in its metadata")
        yield dataset


@lru_cache(maxsize=32)
def _check_once(path: Path, version: tuple[int, ...]) -> None:
    """An experiment opens one file many times."""
    with path.open("rb") as stream:
        try:
            check_pickles(stream)
        except UnpicklingError as error:
            raise ValueError(f"{path} is not opened, since it could run code: {error}") from None
        except OSError, LookupError, OverflowError, RuntimeError, TypeError, ValueError:
            raise _not_nilmtk(path) from None


def _not_nilmtk(path: PathLike) -> ValueError:
    return ValueError(f"{path} is cut off or not a NILMTK file; make one with nilmtk-mc convert")


def local_time(time: object, timezone: str | None) -> pd.Timestamp | None:
    """A bound of a window. NILMTK's `set_window` refuses zones, and times at a clock change."""
    if time is None:
        return None
    stamp = pd.Timestamp(str(time))
    if stamp.tz is not None:
        return stamp.tz_convert(timezone)
    return stamp.tz_localize(timezone, ambiguous=True, nonexistent="shift_forward")
