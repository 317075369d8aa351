"""Pecan Street's Dataport: CSV exports that each hold many homes, in no particular order."""

import pickle
import re
import tempfile
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
from tqdm import tqdm

from nilmtk_crf.support.files import PathLike, reserving
from nilmtk_mc.datasets.published.dataport_home import Rows, write_home
from nilmtk_mc.datasets.published.descriptions import Descriptions
from nilmtk_mc.datasets.raw_text import column_positions, files_in, read_chunks, reading_bar
from nilmtk_mc.datasets.store import SECOND, Metadata, new_store
from nilmtk_mc.user_files.errors import about
from nilmtk_mc.user_files.writing import check_output

TIME_COLUMNS = ("localminute", "local_15min")
NOT_POWER = ("dataid", "leg1v", "leg2v")
# Some downloads have a file for each quantity, with the same columns, and only its name tells.
REAL_POWER = re.compile(r"(?i)(?<![a-z])real(power)?(?![a-z])")
OTHER_QUANTITY = re.compile(
    r"(?i)(?<![a-z])((phase)?angle|current|thd|voltage|(apparent|reactive)(power)?)(?![a-z])"
)


@reserving()
def convert_dataport(
    input: PathLike,
    output: PathLike,
    *,
    dataids: Collection[int] | None = None,
    overwrite: bool = False,
) -> None:
    """Convert an export or a folder of exports; each home's `dataid` is its building number.

    `dataids` picks homes. A metadata.csv beside the exports adds where each home is. Files
    named after another quantity than real power, such as pr_angle_09-2023.csv, are left out.

    `output` is the NILMTK HDF5 file to write. An existing one is replaced only with `overwrite`.

    >>> convert_dataport("1minute_data.csv", "dataport.h5", dataids=[661])  # doctest: +SKIP
    """
    dataids = set(() if dataids is None else dataids)
    exports, others = _exports(Path(input))
    check_output(output, overwrite, exports + others)
    skipped = [f"Left out as not real power: {', '.join(path.name for path in others)}"]
    places = _places(Path(input))
    dataset = Descriptions.from_nilmtk("dataport").dataset
    # One pass deals the rows out by home to a scratch file, so only one home is ever in memory.
    with (
        new_store(output, dataset["timezone"]) as store,
        tempfile.TemporaryFile(dir=Path(output).expanduser().resolve().parent) as scratch,
    ):
        homes = _deal_out(exports, dataids, scratch)
        if absent := dataids - homes.keys():
            raise ValueError(f"dataid {min(absent)} has no readings in {input}")
        for dataid in sorted(homes):
            pieces = list(_collect(scratch, homes[dataid]))
            with about(f"dataid {dataid}"):
                building = write_home(store, dataid, pieces, dataset["timezone"])
            if building["elec_meters"]:
                building["notes"] += skipped if others else []
                store.describe_building(building | places.get(dataid, {}))
        store.describe_dataset(dataset)


def _exports(input: Path) -> tuple[list[Path], list[Path]]:
    """The exports of real power, and those of other quantities."""
    files = [
        path
        for path in files_in(input, ".csv", ".csv.gz")
        if path == input or not _is_metadata(path)
    ]
    if not files:
        raise ValueError(f"found no CSV export in {input}")
    others = [path for path in files if _is_other_quantity(path, input)]
    if others == files:
        raise ValueError(
            f"by its name, {files[0]} holds another quantity than real power; "
            "give the 'realpower' files, or rename it if it does hold kW"
        )
    exports = [path for path in files if path not in others]
    for path in exports:
        if not column_positions(path, required=["dataid"]).keys() & TIME_COLUMNS:
            raise ValueError(f"{path} has no column 'localminute' or 'local_15min'")
    return exports, others


def _is_other_quantity(path: Path, input: Path) -> bool:
    """Goes by the file's name, or else by the nearest folder below `input` that names one."""
    for name in reversed(path.relative_to(input).parts or [path.name]):
        if REAL_POWER.search(name):
            return False
        if OTHER_QUANTITY.search(name):
            return True
    return False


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


def _deal_out(exports: list[Path], dataids: set[int], scratch: IO[bytes]) -> dict[int, array]:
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


def _read_export(path: Path, dataids: set[int], bar: tqdm) -> Iterator[tuple[int, str, Rows]]:
    names = list(column_positions(path))
    time = next(name for name in TIME_COLUMNS if name in names)
    numbers = [name for name in names if name != time and not name.startswith("unnamed:")]
    powers = [name for name in numbers if name not in NOT_POWER]
    dtypes = dict.fromkeys(numbers, "float64") | {time: "category"}
    for chunk in read_chunks(path, bar, len(names), header=0, names=names, dtype=dtypes):
        chunk.index += 2  # line numbers, for errors
        chunk = chunk[chunk["dataid"].isin(dataids) if dataids else chunk["dataid"].notna()]
        if chunk.empty:
            continue
        times, local = _times(chunk[time])
        period = "1 second" if (times % (60 * SECOND)).any() else "1 minute"
        period = "15 minutes" if time == "local_15min" else period

        with np.errstate(over="ignore"):
            table = (chunk[powers].to_numpy() * 1000).astype(np.float32)
        for dataid, rows in chunk.groupby("dataid").indices.items():
            home = table[rows]
            metered = np.flatnonzero(~np.isnan(home).all(axis=0))
            watts = {powers[column]: home[:, column] for column in metered}
            yield int(dataid), period, Rows(path, times[rows], local[rows], watts)


def _times(stamps: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Nanoseconds, and which of them are local clock readings, from a column of categories."""
    texts = pd.Series([*stamps.cat.categories.astype(str).str.strip(), ""])  # the last for blanks
    local = ~texts.str.contains(r":.*[-+Z]").to_numpy(bool)
    times = np.empty(len(texts), np.int64)
    for kind in (local, ~local):
        parsed = pd.to_datetime(texts[kind], format="ISO8601", utc=True, errors="coerce")
        times[kind] = pd.DatetimeIndex(parsed).as_unit("ns").asi8
    codes = stamps.cat.codes.to_numpy()
    if (unread := np.flatnonzero(times[codes] == pd.NaT.value)).size:
        line, text = stamps.index[unread[0]], texts.iloc[codes[unread[0]]]
        raise ValueError(
            f"line {line}: {text!r} is not a time such as 2019-05-01 00:00:00-05; "
            "give the export as it was downloaded"
        )
    return times[codes], local[codes]


def _collect(scratch: IO[bytes], positions: array) -> Iterator[Rows]:
    for position in positions:
        scratch.seek(position)
        yield pickle.load(scratch)
