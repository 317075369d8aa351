"""Progress bars for terminals and notebooks, kept out of logs."""

import sys
from typing import Any

from tqdm import tqdm


def is_watched() -> bool:
    return sys.stderr.isatty() or type(sys.stderr).__module__.startswith("ipykernel")


def progress_bar(shown: bool | None = None, **options: Any) -> tqdm:
    """A bar that clears itself. Unless `shown` says, it is drawn only where someone watches."""
    return tqdm(leave=False, disable=not (is_watched() if shown is None else shown), **options)
