"""Finished results in a file of JSON lines, so that a long experiment resumes where it stopped."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any


def remembered(path: Path | None, key: dict[str, Any], measure: Callable[[], dict]) -> dict:
    """`key` joined with its measurements, which are read from `path` if they are there."""
    if path and path.exists():
        for row in map(json.loads, path.read_text().splitlines()):
            if key.items() <= row.items():
                return row
    row = key | measure()
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a") as file:
            print(json.dumps(row, default=float), file=file)
    return row
