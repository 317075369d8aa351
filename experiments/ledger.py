"""Finished results in a file of JSON lines, so that a long experiment resumes where it stopped."""

import json
import resource
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import nilmtk
import tables

from nilmtk_crf.host.quiet import quiet


def remembered(path: Path | None, key: dict[str, Any], measure: Callable[[], dict]) -> dict:
    """`key` joined with its measurements, which are read from `path` if they are there."""
    if path and path.exists():
        for row in map(json.loads, path.read_text().splitlines()):
            if key.items() <= row.items():
                return row
    row = key | measure()
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a") as file:
            print(json.dumps(row, default=float), file=file)
    return row


def in_new_process(measure: Callable[..., dict], *arguments: Any) -> dict:
    """The measurements, and the peak memory of a process that did nothing else."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_with_peak_memory, measure, *arguments).result()


def _with_peak_memory(measure: Callable[..., dict], *arguments: Any) -> dict:
    result = measure(*arguments)
    nilmtk.STATS_CACHE.close()
    with quiet():
        tables.file._open_files.close_all()  # API leaves its files open
    status = Path("/proc/self/status")
    if status.exists():  # on Linux, getrusage counts the parent's peak too
        return result | {"peak MiB": int(status.read_text().split("VmHWM:")[1].split()[0]) / 2**10}
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return result | {"peak MiB": peak / (2**20 if sys.platform == "darwin" else 2**10)}
