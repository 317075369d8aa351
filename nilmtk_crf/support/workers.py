"""Independent jobs spread over cores, or over a cluster, through joblib."""

import hashlib
import sys
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from joblib import Parallel, delayed
from joblib.parallel import get_active_backend

from nilmtk_crf.support.progress import progress_bar
from nilmtk_crf.support.quiet import keeping_warning_filters, quiet

_job = threading.local()


@dataclass(frozen=True)
class Workers:
    """Threads by default: our kernels, LightGBM and Keras all release the GIL."""

    n_jobs: int | None = None  # None is what joblib is configured to use, or else all cores
    verbose: bool = False

    def map[Result](
        self, function: Callable[..., Result], jobs: Iterable[tuple], title: str | None = None
    ) -> list[Result]:
        """`function(*job)` for each job, in order. A `title` asks for a progress bar."""
        jobs = list(jobs)
        shown = bool(self.verbose and title and len(jobs) > 1) and not _in_job()
        with keeping_warning_filters, progress_bar(shown, total=len(jobs), desc=title) as bar:
            results = []
            for result in self._run(function, jobs):
                results.append(result)
                bar.update()
        return results

    def share(self, data: Any) -> Any:
        """A stand-in for `data` as a job's argument. On Dask it is sent once, not per job."""
        client = self._dask_client()
        if not client:
            return data
        # Scattered data dies with its worker, since Dask drops spare copies. A task can be rerun.
        with quiet():  # Dask warns that the task is large
            return client.submit(lambda: data, pure=False)

    def _cores(self) -> int:
        """As joblib counts them: -1 is all."""
        if _in_job():
            return 1  # the others are taken already
        return self.n_jobs or get_active_backend()[1] or -1

    def _dask_client(self) -> Any:
        if self._cores() == 1:
            return None
        return getattr(get_active_backend()[0], "client", None)

    def _run[Result](self, function: Callable[..., Result], jobs: list[tuple]) -> Iterable[Result]:
        n_jobs = self._cores()
        if not self._dask_client() and (len(jobs) < 2 or n_jobs == 1):
            for job in jobs:
                stop_if_abandoned()
                yield function(*job)
            return
        batch = _Batch()
        try:
            parallel = Parallel(n_jobs, prefer="threads", return_as="generator", batch_size=1)
            yield from parallel(delayed(_run_job)(batch, function, *job) for job in jobs)
        finally:
            batch.stop()


class _Batch:
    """Lets the caller stop threads that are mid-job, which joblib cannot."""

    def __init__(self) -> None:
        self.stopped = False
        self.ends: list[threading.Event] = []  # one for each job that has begun

    def __reduce__(self) -> tuple:
        return _Batch, ()  # jobs in other processes are stopped by their back end

    def stop(self) -> None:
        self.stopped = True
        for end in self.ends:
            end.wait()


def _run_job[Result](batch: _Batch, function: Callable[..., Result], *arguments: Any) -> Result:
    _job.batch = batch
    batch.ends.append(end := threading.Event())
    try:
        stop_if_abandoned()
        return function(*map(_fetched, arguments))
    finally:
        end.set()
        del _job.batch


def _fetched(argument: Any) -> Any:
    """Shared data itself. While a cluster has one thread, joblib runs jobs here, not on it."""
    dask = sys.modules.get("distributed")
    return argument.result() if dask and isinstance(argument, dask.Future) else argument


def _in_job() -> bool:
    return hasattr(_job, "batch")


def stop_if_abandoned() -> None:
    """Called often by long jobs, so that Ctrl-C or another job's failure ends them promptly."""
    if _in_job() and _job.batch.stopped:
        raise InterruptedError("The job was abandoned.")


def derive_seed(seed: int, *key: Any) -> int:
    """A seed for one job that depends on what the job is, not on when it runs."""
    return int.from_bytes(hashlib.sha256(repr((int(seed), key)).encode()).digest()[:4]) >> 1
