"""The conversion of data sets that come with NILM Metadata: one loop over their raw files."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from tqdm import tqdm

from nilmtk_crf.support.files import PathLike, reserving
from nilmtk_mc.datasets import strays
from nilmtk_mc.datasets.published.descriptions import Descriptions, restrict
from nilmtk_mc.datasets.raw_text import read_chunks, reading_bar
from nilmtk_mc.datasets.store import Measurement, Metadata, Store, new_store
from nilmtk_mc.user_files.errors import about
from nilmtk_mc.user_files.writing import check_output


@dataclass
class RawFile:
    """A table with Unix time in one column and the readings of one or more meters."""

    path: Path
    time: int  # positions of columns
    meters: Mapping[int, Mapping[int, Measurement]]
    separator: str = ","
    header_lines: int = 1
    faulty: int | None = None  # a column that is 1 in the rows to leave out
    # For meters that hold only part of a column: from which Unix time, and up to which.
    spans: Mapping[int, tuple[float, float]] = field(default_factory=dict)


@reserving()
def convert_described(
    descriptions: Descriptions,
    buildings: Sequence[tuple[Metadata, Sequence[RawFile]]],
    output: PathLike,
    overwrite: bool,
) -> None:
    paths = [file.path for _, files in buildings for file in files]
    check_output(output, overwrite, paths)
    timezone = descriptions.dataset["timezone"]
    with new_store(output, timezone) as store, reading_bar(paths) as bar:
        for building, files in buildings:
            notes = list(building.get("notes", ()))
            extremes: dict[int, str] = {}
            for file in files:
                with about(file.path):
                    notes += _copy(file, building["instance"], store, extremes, bar)
            _refuse_strays(extremes, timezone)
            if present := store.meters(building["instance"]):
                described = restrict(building, present)
                store.describe_building(described | {"notes": notes} if notes else described)
        store.devices = descriptions.devices
        store.describe_dataset(descriptions.dataset)


def numbered(paths: Iterable[Path], pattern: str) -> list[tuple[int, Path]]:
    """The paths whose names fit a pattern, each with the number in the pattern's group."""
    return [(int(name[1]), path) for path in paths if (name := re.fullmatch(pattern, path.name))]


def one_of_each(found: Iterable[tuple[int, Path]], what: str) -> dict[int, Path]:
    """Paths by number; two for one number would be mixed up, so they are refused."""
    paths: dict[int, Path] = {}
    for number, path in sorted(found):
        if paths.setdefault(number, path) != path:
            raise ValueError(f"{paths[number]} and {path} are the same {what}; keep one")
    return paths


def _refuse_strays(places: Mapping[int, str], timezone: str) -> None:
    """A whole building is judged at once, since one plug may well be idle for a year."""
    times = pd.to_datetime(sorted(places), utc=True).tz_convert(timezone)
    strays.refuse_strays(times, lambda stray: places[stray.value], "mend that row")


def _copy(
    file: RawFile, building: int, store: Store, extremes: dict[int, str], bar: tqdm
) -> list[str]:
    """Returns notes on what was left out.

    `extremes` gets the place of each chunk's earliest and latest times, as a mistyped year is one.
    """
    if not file.path.stat().st_size:
        return []
    used = {file.time, *(position for columns in file.meters.values() for position in columns)}
    used |= set() if file.faulty is None else {file.faulty}
    n_faulty = 0
    for chunk in read_chunks(
        file.path,
        bar,
        len(used),
        sep=file.separator,
        skiprows=file.header_lines,
        skipinitialspace=True,
        header=None,
        usecols=sorted(used),
        dtype=np.float64,
    ):
        chunk = chunk.dropna(how="all")
        seconds = chunk[file.time].to_numpy()
        if not (plausible := (seconds > 0) & (seconds < 2**32)).all():
            row = chunk.index[~plausible][0] + 1
            raise ValueError(f"row {row} has {seconds[~plausible][0]:g} in place of a Unix time")
        if file.faulty is not None:
            sound = chunk[file.faulty].to_numpy() != 1
            chunk, seconds, n_faulty = chunk[sound], seconds[sound], n_faulty + (~sound).sum()
        times = np.round(seconds * 1e3).astype(np.int64) * 10**6
        ordered, each = np.unique(times, return_index=True)[1], strays.MOST_STRAYS + 1
        for at in [*ordered[:each], *ordered[-each:]]:
            extremes.setdefault(times[at], f"{file.path}: row {chunk.index[at] + 1}")
        for meter, columns in file.meters.items():
            rows: slice | np.ndarray = slice(None)
            if span := file.spans.get(meter):
                rows = (span[0] <= seconds) & (seconds < span[1])
            values = chunk[list(columns)].to_numpy()
            store.append(building, meter, times[rows], values[rows], list(columns.values()))
    return [f"Rows left out as marked faulty by the data set: {n_faulty:,}"] if n_faulty else []
