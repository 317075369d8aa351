"""Output files that appear whole or not at all."""

import glob
import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from nilmtk_crf.host.saving import check_writable

PathLike = str | os.PathLike[str]


def check_output(path: PathLike, overwrite: bool, inputs: Iterable[PathLike] = ()) -> None:
    """Before any work is done, refuse an output that cannot be written or would lose data."""
    path = Path(path)
    check_writable(path.parent)
    if not path.exists():
        return
    if not path.is_file():
        raise ValueError(f"{path} is a folder or a device; give the name of a file to write")
    if any(Path(source).exists() and path.samefile(source) for source in inputs):
        raise ValueError(f"{path} is an input; write the output to another file")
    if not overwrite:
        raise FileExistsError(f"{path} exists; to replace it, use --overwrite (overwrite=True)")


@contextmanager
def whole_file(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path, which takes the place of `path` if the block succeeds."""
    path = Path(path).resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        scratch.touch()
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
    # A killed run had no chance to remove its own.
    for leftover in path.parent.glob(f".{glob.escape(path.name)}.{'?' * 8}.partial"):
        leftover.unlink(missing_ok=True)


def write_csv(table: pd.DataFrame, path: PathLike) -> None:
    """Write the columns of a table, such that a spreadsheet takes no name for a formula."""
    table = table.rename(columns=_as_text)
    for position in range(table.shape[1]):
        if table.dtypes.iloc[position] == "object":
            table.isetitem(position, table.iloc[:, position].map(_as_text))
    with whole_file(path) as scratch:
        table.to_csv(scratch, index=False, float_format="%.9g")


def _as_text(cell: object) -> object:
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell
