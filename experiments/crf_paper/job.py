"""What a table or figure is made from, and what it gives back."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure


@dataclass(frozen=True)
class Job:
    path: Path  # the NILMTK file
    building: int | None
    cache: Path
    methods: list[str] | None  # None is the command's usual ones
    signal: str
    loads: list[int]  # the sizes of the load sets to run
    summed_mains: bool


@dataclass(frozen=True)
class Result:
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    figure: Figure | None = None
