"""Files that appear whole or not at all."""

import glob
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PathLike = str | os.PathLike[str]


def check_writable(folder: PathLike) -> None:
    """Refuse a folder that cannot be written, before time is spent on what goes in it."""
    path = Path(folder).expanduser().absolute()
    existing = next(parent for parent in (path, *path.parents) if parent.exists())
    if not existing.is_dir():
        raise NotADirectoryError(f"Cannot save to {folder}: {existing} is a file.")
    if not os.access(existing, os.W_OK):
        raise PermissionError(f"Cannot save to {folder}: {existing} is not writable.")


@contextmanager
def whole_file(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path, which takes the place of `path` if the block succeeds.

    Of two writers of one path, the slower may fail with FileNotFoundError.
    """
    path = Path(path).expanduser().resolve()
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
    for leftover in path.parent.glob(f".{glob.escape(path.name)}.{'[0-9a-f]' * 8}.partial"):
        with suppress(OSError):
            leftover.unlink()
