"""The recordings in a folder that a shipped model may learn from, told by their names."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from experiments.shipped.terms import CREDITS, RESERVED
from nilmtk_crf.host.dataset import open_dataset
from nilmtk_crf.host.frames import power_label
from nilmtk_mc.datasets.homes import Request, read_homes
from nilmtk_mc.datasets.names import MAINS
from nilmtk_mc.shipped.homes import data_set_in, home_in, home_of_building

PERIOD = 60
TIMEZONE = "Europe/London"
LONG_FORM = ["source", "column", "timestamp", "watts"]


class Recorded(NamedTuple):
    home: str  # such as "UK-DALE 1", or only the data set where its homes are not told apart
    watts: pd.DataFrame  # a column for each plug, and for mains if there is one


def read_folder(folder: Path) -> list[Recorded]:
    """Several files of one home become one recording, and the longest has the say."""
    pieces: dict[tuple[str, str], list[pd.DataFrame]] = {}
    for path in sorted(folder.rglob("*")):
        if path.name.endswith((".csv", ".csv.gz", ".h5")):
            found = list(_read(path))
            print(f"{path.name}: {len(found) or 'no'} recordings to learn from", flush=True)
            for home, device, watts in found:
                pieces.setdefault((home, device), []).append(watts)
    recordings = []
    for (home, _), tables in pieces.items():
        whole, *others = sorted(tables, key=len, reverse=True)
        for table in others:
            whole = whole.combine_first(table)
        recordings.append(Recorded(home, whole.astype("float32")))
    return recordings


def read_home(path: Path, building: int | None = None) -> pd.DataFrame:
    buildings = None if building is None else [building]
    [home] = read_homes(path, buildings, Request(None, None, None, PERIOD), {})
    mains = home.mains[power_label(home.mains, MAINS)]
    table = pd.DataFrame({MAINS: mains, **home.appliances}, mains.index)
    return table.tz_convert(TIMEZONE) if table.index.tz else table.tz_localize("UTC")


def _read(path: Path) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """Each recording's home, its device if it is one of no known home, and its watts."""
    if path.suffix == ".h5":
        with open_dataset(path) as dataset:
            homes = {
                n: home_of_building(dataset, n, [path.stem], CREDITS) for n in dataset.buildings
            }
        for number, home in sorted(homes.items()):
            if home and home not in RESERVED:
                yield home, "", read_home(path, number)
    elif home := home_in([path.name], CREDITS):
        if home not in RESERVED:
            yield home, "", read_home(path)
    elif list(pd.read_csv(path, nrows=0)) == LONG_FORM:
        yield from _read_long_form(path)


def _read_long_form(path: Path) -> Iterator[tuple[str, str, pd.DataFrame]]:
    rows = pd.read_csv(path, dtype={"source": "category", "column": "category"})
    for source, own in rows.groupby("source", observed=True):
        home = home_in([source], CREDITS)
        if home in RESERVED or not (data_set := data_set_in([source], CREDITS)):
            continue
        times = pd.to_datetime(own["timestamp"], utc=True, format="ISO8601")
        minutes = times.dt.floor(f"{PERIOD}s").dt.tz_convert(TIMEZONE)
        watts = own.groupby([minutes, own["column"].astype(str)])["watts"].mean().unstack()
        # Tracebase names some files by their day, and those of one type are one machine.
        device = "" if home else re.sub(r"\d{4}\.\d\d\.\d\d$", "", source)
        yield home or data_set, device, watts
