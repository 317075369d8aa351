"""Locks between processes, which the system lets go of when their holder is killed."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

if sys.platform != "win32":
    import fcntl


@contextmanager
def lock(path: Path) -> Iterator[bool]:
    """Hold the lock file `path`, or raise BlockingIOError at once if someone else does.

    Yields False on a file system without locks. The file is gone afterwards, as are the folders
    that were made for it and are still empty.
    """
    new_folders = [folder for folder in path.parents if not folder.exists()]
    descriptor, locked = _acquire(path)
    try:
        yield locked
    finally:
        with suppress(OSError):
            path.unlink()  # before the lock is let go, or it might be the next holder's
        os.close(descriptor)
        with suppress(OSError):
            for folder in new_folders:
                folder.rmdir()


if sys.platform == "win32":

    def _acquire(path: Path) -> tuple[int, bool]:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            return os.open(path, os.O_CREAT | os.O_EXCL | os.O_TEMPORARY), True
        except FileExistsError as error:
            raise BlockingIOError from error

else:

    def _acquire(path: Path) -> tuple[int, bool]:
        while True:
            path.parent.mkdir(parents=True, exist_ok=True)
            descriptor = os.open(path, os.O_CREAT | os.O_RDWR | os.O_NOFOLLOW, 0o666)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                os.close(descriptor)
                raise
            except OSError:
                return descriptor, False
            # The last holder may have removed the file between our opening and locking it.
            with suppress(FileNotFoundError):
                if os.path.samestat(os.fstat(descriptor), path.stat()):
                    return descriptor, True
            os.close(descriptor)
