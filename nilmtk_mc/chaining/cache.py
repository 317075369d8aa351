"""Trained sub-models on disk, each filed under everything that it was made from."""

import hashlib
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import numpy as np

import nilmtk_crf
from nilmtk_crf.recording import Recording
from nilmtk_crf.support import saving
from nilmtk_crf.support.files import PathLike, check_writable

log = logging.getLogger(__name__)

# How the names start, in lower case, of the libraries whose version can change a fit.
LIBRARIES = (
    *("numpy", "scipy", "pandas", "numba", "lightgbm", "python-crfsuite"),
    *("nilmtk", "hmmlearn", "scikit"),
    *("keras", "tensorflow", "torch", "jax"),
)
IMPORTED_AT = time.time()


@dataclass(frozen=True)
class Entry:
    path: Path

    def load(self, restore: Callable[[Any], None]) -> bool:
        """Give the stored tree to `restore`. False if there is none, or it makes no sense."""
        try:
            tree = saving.read_tree(self.path)
            with saving.making_sense_of(self.path):
                restore(tree)
        except FileNotFoundError:
            return False
        except ValueError as error:
            log.info("Training again: %s", error)
            return False
        return True

    def write(self, tree: Any) -> None:
        with suppress(BlockingIOError):  # another process is writing the same entry
            saving.write_tree(self.path, tree)


class Cache:
    def __init__(self, folder: PathLike) -> None:
        check_writable(folder)
        self._folder = Path(folder).expanduser().absolute()

    def entry(self, key: Any) -> Entry:
        return Entry(self._folder / f"{name_for(key)}.zip")


def name_for(key: Any) -> str:
    """A name for what this code, with these libraries, makes from `key`."""
    return saving.digest([_source_fingerprint(), library_versions(), key])


@cache
def _source_fingerprint() -> str:
    """Other code trains other models, and a checkout changes without changing its version."""
    packages = Path(nilmtk_crf.__file__).parent, Path(__file__).parents[1]
    files = [file for package in packages for file in sorted(package.rglob("*.py"))]
    # An edited file is not the code that is running, so no other process may use these entries.
    edited = any(file.stat().st_mtime > IMPORTED_AT for file in files)
    return saving.digest([edited and IMPORTED_AT, *(file.read_text("utf-8") for file in files)])


def fingerprint(data: Recording | np.ndarray) -> str:
    if isinstance(data, Recording):
        arrays = (data.signals, data.lengths, data.start_times, data.buildings)
        return saving.digest([data.period, str(data.timezone), *map(fingerprint, arrays)])
    return f"{data.shape}{hashlib.sha256(np.ascontiguousarray(data).data).hexdigest()}"


@cache
def library_versions() -> list[str]:
    installed = {f"{d.name} {d.version}".lower() for d in distributions()}
    return sorted(library for library in installed if library.startswith(LIBRARIES))
