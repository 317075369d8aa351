"""The conversion of data sets that come with NILM Metadata: one loop over their raw files."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from nilmtk_crf.host.files import PathLike
from nilmtk_mc.datasets.published.descriptions import Descriptions, restrict
from nilmtk_mc.datasets.source import read_chunks, reading_bar
from nilmtk_mc.datasets.store import Measurement, Metadata, Store, new_store
from nilmtk_mc.errors import about
from nilmtk_mc.files import check_output


@dataclass
class RawFile:
    """A table with Unix time in one column and the readings of one or more meters."""

    path: Path
    time: int  # positions of columns
    meters: Mapping[int, Mapping[int, Measurement]]
    separator: str = ","
    header_lines: int = 1


def convert_described(
    descriptions: Descriptions,
    buildings: Sequence[tuple[Metadata, Sequence[RawFile]]],
    output: PathLike,
    overwrite: bool,
) -> None:
    paths = [file.path for _, files in buildings for file in files]
    check_output(output, overwrite, paths)
    with new_store(output, descriptions.dataset["timezone"]) as store, reading_bar(paths) as bar:
        for building, files in buildings:
            for file in files:
                with about(file.path):
                    _copy(file, building["instance"], store, bar)
            if present := store.meters(building["instance"]):
                store.describe_building(restrict(building, present))
        store.describe_dataset(descriptions.dataset, descriptions.devices)


def one_of_each(found: Iterable[tuple[int, Path]], what: str) -> dict[int, Path]:
    """Paths by number; two for one number would be mixed up, so they are refused."""
    paths: dict[int, Path] = {}
    for number, path in sorted(found):
        if paths.setdefault(number, path) != path:
            raise ValueError(f"{paths[number]} and {path} are the same {what}; keep one")
    return paths


def _copy(file: RawFile, building: int, store: Store, bar: tqdm) -> None:
    if not file.path.stat().st_size:
        return
    used = [file.time, *(position for columns in file.meters.values() for position in columns)]
    for chunk in read_chunks(
        file.path,
        bar,
        len(used),
        sep=file.separator,
        skiprows=file.header_lines,
        skipinitialspace=True,
        header=None,
        usecols=used,
        dtype=np.float64,
    ):
        chunk = chunk.dropna(how="all")
        seconds = chunk[file.time].to_numpy()
        if not (plausible := (seconds > 0) & (seconds < 2**32)).all():
            row = chunk.index[~plausible][0] + 1
            raise ValueError(f"row {row} has {seconds[~plausible][0]:g} in place of a Unix time")
        times = np.round(seconds * 1e3).astype(np.int64) * 10**6
        for meter, columns in file.meters.items():
            values = chunk[list(columns)].to_numpy()
            store.append(building, meter, times, values, list(columns.values()))
