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
from typing import cast

import numpy as np

from nilmtk_crf.support.shared_context import SharedContext


@contextmanager
def _own_filters() -> Iterator[None]:
    with warnings.catch_warnings():
        filters = cast(list, warnings.filters)
        before = filters.copy()
        try:
            yield
        finally:
            # Another thread's catch_warnings may have saved this list, and will put it back.
            filters[:] = before


# pandas changes the warning filters for a moment in many calls. When threads overlap there, one
# restores the other's change for good. So work that may overlap is wrapped in this.
keeping_warning_filters = SharedContext(_own_filters)


@contextmanager
def _mute() -> Iterator[None]:
    with _own_filters(), redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        warnings.simplefilter("ignore")
        disabled = logging.root.manager.disable
        logging.disable(max(disabled, logging.WARNING))
        try:
            yield
        finally:
            logging.disable(disabled)


_silence = SharedContext(_mute)  # streams and warning filters belong to the process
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
