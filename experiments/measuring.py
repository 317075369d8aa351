"""Time and memory, measured in a process that does nothing else."""

import resource
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import nilmtk
import tables

from nilmtk_crf.support.quiet import quiet


def peak_mib() -> float:
    status = Path("/proc/self/status")
    if status.exists():  # on Linux, getrusage counts the parent's peak too
        return int(status.read_text().split("VmHWM:")[1].split()[0]) / 2**10
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


@contextmanager
def measured() -> Iterator[dict[str, float]]:
    """A dict that holds the block's time and memory once it has ended."""
    row: dict[str, float] = {}
    wall, cpu, memory = time.perf_counter(), time.process_time(), peak_mib()
    yield row
    row["wall s"], row["CPU s"] = time.perf_counter() - wall, time.process_time() - cpu
    row["peak MiB"], row["added MiB"] = peak_mib(), peak_mib() - memory


def seconds(function: Callable[..., Any], *arguments: Any) -> float:
    with measured() as row:
        function(*arguments)
    return row["wall s"]


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_run_and_tidy, function, *arguments).result()


def _run_and_tidy(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    finally:
        nilmtk.STATS_CACHE.close()
        with quiet():
            tables.file._open_files.close_all()  # API leaves its files open
