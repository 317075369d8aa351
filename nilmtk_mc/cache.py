"""Trained sub-models on disk, each filed under everything that it was made from."""

import hashlib
import logging
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import numpy as np

import nilmtk_crf
from nilmtk_crf.host import saving
from nilmtk_crf.host.files import PathLike, check_writable
from nilmtk_crf.recording import Recording

log = logging.getLogger(__name__)

LIBRARIES = ("hmmlearn", "keras", "lightgbm", "nilmtk", "numpy", "scikit-learn", "tensorflow")


@dataclass(frozen=True)
class Entry:
    path: Path

    def read(self) -> Any:
        """The stored tree, or None."""
        try:
            return saving.read_tree(self.path)
        except FileNotFoundError:
            return None
        except ValueError as error:
            log.info("Training again: %s", error)
            return None

    def write(self, tree: Any) -> None:
        with suppress(FileNotFoundError):  # another process has just written the same entry
            saving.write_tree(self.path, tree)


class Cache:
    def __init__(self, folder: PathLike) -> None:
        check_writable(folder)
        self._folder = Path(folder).expanduser().absolute()

    def entry(self, key: Any) -> Entry:
        return Entry(self._folder / f"{saving.digest([_code_fingerprint(), key])}.zip")


def fingerprint(data: Recording | np.ndarray) -> str:
    if isinstance(data, Recording):
        arrays = (data.signals, data.lengths, data.start_times, data.buildings)
        return saving.digest([data.period, *map(fingerprint, arrays)])
    return f"{data.shape}{hashlib.sha256(np.ascontiguousarray(data).data).hexdigest()}"


@cache
def _code_fingerprint() -> str:
    # Other code trains other models, and a checkout changes without changing its version.
    packages = (Path(nilmtk_crf.__file__).parent, Path(__file__).parent)
    sources = [file.read_text("utf-8") for p in packages for file in sorted(p.rglob("*.py"))]
    installed = {f"{d.name} {d.version}".lower() for d in distributions()}
    return saving.digest([sources, sorted(d for d in installed if d.startswith(LIBRARIES))])
