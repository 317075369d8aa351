"""Reading raw text files in chunks, with a progress bar."""

import glob
import gzip
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import pandas as pd
from tqdm import tqdm

from nilmtk_crf.support.progress import progress_bar
from nilmtk_mc.user_files.errors import about

CELLS_AT_ONCE = 2_000_000


def reading_bar(paths: Iterable[Path]) -> tqdm:
    total = sum(path.stat().st_size for path in paths)
    return progress_bar(total=total, desc="Reading", unit="B", unit_scale=True)


def unzipped(path: Path, raw: IO[bytes]) -> Any:
    return gzip.open(raw) if path.suffix.lower() == ".gz" else raw


def read_chunks(path: Path, bar: tqdm, width: int, **options: Any) -> Iterator[pd.DataFrame]:
    """`pandas.read_csv` in chunks that are of one size whatever the `width` of the table."""
    rows = CELLS_AT_ONCE // width
    with (
        path.open("rb") as raw,
        pd.read_csv(unzipped(path, raw), chunksize=rows, low_memory=False, **options) as chunks,
    ):
        done = 0
        for chunk in chunks:
            yield chunk
            bar.update(raw.tell() - done)
            done = raw.tell()


def files_in(path: Path, *endings: str) -> list[Path]:
    """The file itself, or the files below a folder whose names end so, in any letter case."""
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist")
    if path.is_file():
        return [path]
    # Unlike Path.rglob, this follows links to folders and stays out of hidden ones.
    names = glob.glob("**", root_dir=path, recursive=True)  # noqa: PTH207
    found = (path / name for name in names if name.lower().endswith(endings))
    return sorted(filter(Path.is_file, found))


def column_positions(path: Path, required: Iterable[str] = ()) -> dict[str, int]:
    """Where each column of a CSV file is, by its name in lower case."""
    with about(path):
        names = pd.read_csv(path, nrows=0, encoding="utf-8-sig").columns.str.strip().str.lower()
    for name in required:
        if name.lower() not in names:
            raise ValueError(
                f"{path} has no column {name!r}: its first line is {','.join(names)!r:.60}. "
                "Give the file as published, with commas and its header first"
            )
    return {name: position for position, name in enumerate(names)}
