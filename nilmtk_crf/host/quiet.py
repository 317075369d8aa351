"""Containment for code that prints, warns or draws from the global random generators."""

import io
import logging
import random
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import (
    AbstractContextManager,
    ExitStack,
    contextmanager,
    redirect_stderr,
    redirect_stdout,
)

import numpy as np


class _Silence:
    """Streams and warning filters belong to the process: first in mutes, last out restores."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._undo = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            self._users += 1
            if self._users == 1:
                self._undo.enter_context(warnings.catch_warnings(action="ignore"))
                self._undo.enter_context(redirect_stdout(io.StringIO()))
                self._undo.enter_context(redirect_stderr(io.StringIO()))
                self._undo.callback(logging.disable, logging.root.manager.disable)
                logging.disable(max(logging.root.manager.disable, logging.WARNING))

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                self._undo.close()


_silence = _Silence()
_turn = threading.RLock()  # the generators belong to the process too, so threads take turns


def quiet() -> AbstractContextManager[None]:
    """Drop prints, warnings and logged warnings, and put the warning filters back afterwards."""
    return _silence


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed the global generators, and put their states back afterwards."""
    with _turn, ExitStack() as undo:
        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state())
        random.seed(seed)
        np.random.seed(seed)
        if torch := sys.modules.get("torch"):
            undo.callback(torch.set_rng_state, torch.get_rng_state())
            torch.default_generator.manual_seed(seed)
        yield
