"""Containment for code that prints, warns or draws from the global random generators."""

import io
import logging
import random
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout

import numpy as np

# Streams, warning filters and generators belong to the process, so threads take turns.
_turn = threading.RLock()


@contextmanager
def quiet() -> Iterator[None]:
    """Drop prints, warnings and logged warnings, and put the warning filters back afterwards."""
    sink = io.StringIO()
    with _turn, warnings.catch_warnings(), redirect_stdout(sink), redirect_stderr(sink):
        warnings.simplefilter("ignore")
        disabled = logging.root.manager.disable
        logging.disable(max(disabled, logging.WARNING))
        try:
            yield
        finally:
            logging.disable(disabled)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed Python's and numpy's global generators, and put their states back afterwards."""
    with _turn:
        python_state, numpy_state = random.getstate(), np.random.get_state()
        random.seed(seed)
        np.random.seed(seed)
        try:
            yield
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)
