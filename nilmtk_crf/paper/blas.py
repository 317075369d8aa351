"""Keeps BLAS from starting threads of its own under ours."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import scipy.linalg  # noqa: F401  (loads the BLAS that numba calls, so that the limit finds it)
from threadpoolctl import threadpool_limits

_lock, _limit, _users = threading.Lock(), ExitStack(), 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """On the lattice's small products, BLAS's threads only spin, and they ignore `n_jobs`.

    The limit belongs to the process, so the last of overlapping users lifts it.
    """
    global _users
    with _lock:
        if not _users:
            _limit.enter_context(threadpool_limits(1, "blas"))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limit.close()
