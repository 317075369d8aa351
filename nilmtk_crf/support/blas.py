"""Keeps BLAS from starting threads of its own under ours."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any

import scipy.linalg  # noqa: F401  (loads the BLAS that numba calls, so that the limit finds it)
from threadpoolctl import ThreadpoolController

from nilmtk_crf.support.shared_context import SharedContext


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """On the lattice's small products, BLAS's threads only spin, and they ignore `n_jobs`.

    Enter it in the thread that calls BLAS: the limit of pip's OpenBLAS holds for the process,
    but that of MKL and of OpenMP builds for one thread. It costs least when nested.
    """
    with _process_limit:
        unlimited = [blas["filepath"] for blas in _libraries().info() if blas["num_threads"] != 1]
        with _libraries().select(filepath=unlimited).limit(limits=1):
            yield


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def _limit_the_process() -> Iterator[None]:
    # threadpoolctl lets no other thread lift a limit while the one that set it is alive.
    limit = _in_passing_thread(lambda: _libraries().limit(limits=1))
    try:
        yield
    finally:
        _in_passing_thread(limit.restore_original_limits)


def _in_passing_thread(call: Callable[[], Any]) -> Any:
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(call).result()


_process_limit = SharedContext(_limit_the_process)
