"""Output files: refusing those that would lose data, and writing tables."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from nilmtk_crf.support.files import PathLike, check_writable, reserve, whole_file


def check_output(path: PathLike, overwrite: bool, inputs: Iterable[PathLike] = ()) -> None:
    """Before any work is done, refuse an output that cannot be written or would lose data.

    Within `reserving`, the output is also kept from other runs.
    """
    path = Path(path).expanduser()
    check_writable(path.parent)
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is a folder or a device; give the name of a file to write")
    reserve(path)
    if not path.exists():
        return
    if any(Path(source).exists() and path.samefile(source) for source in inputs):
        raise ValueError(f"{path} is an input; write the output to another file")
    if not overwrite:
        raise FileExistsError(f"{path} exists; to replace it, use --overwrite (overwrite=True)")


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
