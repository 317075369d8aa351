"""The one way in which our loops are compiled."""

from collections.abc import Callable
from functools import partial
from typing import Any

from numba import njit


def kernel(function: Callable | None = None, **options: Any) -> Any:
    """Compile a function with numba, as `@kernel` or as `@kernel(**numba_options)`.

    It releases the GIL. Its machine code is kept on disk for the next process, unless numba
    finds no folder to write to, as where the install and the home folder are read-only.
    """
    if function is None:
        return partial(kernel, **options)
    try:
        return njit(function, cache=True, nogil=True, **options)
    except RuntimeError:
        return njit(function, nogil=True, **options)


# Sums may be reordered, so that they vectorise. Infinities keep their meaning.
vectorised_kernel = kernel(error_model="numpy", fastmath={"reassoc", "contract", "nsz"})
