"""Progress bars for terminals and notebooks, kept out of logs."""

import sys
from typing import Any

from tqdm import tqdm


def is_watched() -> bool:
    return sys.stderr.isatty() or type(sys.stderr).__module__.startswith("ipykernel")


def progress_bar(**options: Any) -> tqdm:
    return tqdm(leave=False, disable=not is_watched(), **options)
