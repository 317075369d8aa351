"""Files that appear whole or not at all, each from one writer at a time."""

import glob
import os
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from nilmtk_crf.support.locks import lock

PathLike = str | os.PathLike[str]

_reserved: ContextVar[tuple[set[Path], ExitStack] | None] = ContextVar("reserved", default=None)


def check_writable(folder: PathLike) -> None:
    """Refuse a folder that cannot be written, before time is spent on what goes in it."""
    path = Path(folder).expanduser().absolute()
    existing = next(parent for parent in (path, *path.parents) if parent.exists())
    if not existing.is_dir():
        raise NotADirectoryError(f"Cannot save to {folder}: {existing} is a file.")
    if not os.access(existing, os.W_OK):
        raise PermissionError(f"Cannot save to {folder}: {existing} is not writable.")


@contextmanager
def reserving() -> Iterator[None]:
    """A block, or a decorated function, to whose end `reserve` holds its files."""
    with ExitStack() as locks:
        if _reserved.get() is None:
            locks.callback(_reserved.reset, _reserved.set((set(), locks)))
        yield


def reserve(path: PathLike) -> None:
    """Within `reserving`, claim a file that will be written later; BlockingIOError if taken."""
    if (reserved := _reserved.get()) is None:
        return
    paths, locks = reserved
    if (path := Path(path).expanduser().resolve()) not in paths:
        _hold(path, "reserved", locks)
        paths.add(path)


@contextmanager
def whole_file(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path, which takes the place of `path` if the block succeeds.

    While the block runs, a second writer of `path` gets a BlockingIOError.
    """
    path = Path(path).expanduser().resolve()
    with ExitStack() as undo:
        if _hold(path, "lock", undo):  # no other writer is alive, so killed runs left these
            for old in path.parent.glob(f".{glob.escape(path.name)}.{'[0-9a-f]' * 8}.partial"):
                with suppress(OSError):
                    old.unlink()
        scratch = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
        undo.callback(scratch.unlink, missing_ok=True)
        scratch.touch()
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)


def _hold(path: Path, suffix: str, locks: ExitStack) -> bool:
    try:
        return locks.enter_context(lock(path.with_name(f".{path.name}.{suffix}")))
    except BlockingIOError:
        problem = "is being written by another run; wait for it, or choose another output"
        raise BlockingIOError(f"{path} {problem}") from None
