"""REDD and UK-DALE, which share a layout: house_N/channel_M.dat."""

import re
from pathlib import Path

from nilmtk_crf.host.frames import ACTIVE, APPARENT
from nilmtk_crf.support.files import PathLike
from nilmtk_mc.datasets.published.descriptions import Descriptions
from nilmtk_mc.datasets.published.raw_files import RawFile, convert_described, numbered, one_of_each
from nilmtk_mc.datasets.raw_text import files_in
from nilmtk_mc.datasets.store import Measurement, Metadata

MAINS_DAT: list[Measurement] = [ACTIVE, APPARENT, ("voltage", "")]


def convert_redd(input: PathLike, output: PathLike, *, overwrite: bool = False) -> None:
    """Convert the houses and channels of REDD's low_freq folder that are in `input`.

    `output` is the NILMTK HDF5 file to write. An existing one is replaced only with `overwrite`.

    >>> convert_redd("low_freq", "redd.h5")  # doctest: +SKIP
    """
    _convert(_houses(Path(input)), Descriptions.from_nilmtk("redd"), output, overwrite)


def convert_ukdale(input: PathLike, output: PathLike, *, overwrite: bool = False) -> None:
    """Convert the houses and channels of UK-DALE that are in `input`, beside its metadata.

    `output` is the NILMTK HDF5 file to write. An existing one is replaced only with `overwrite`.

    >>> convert_ukdale("ukdale", "ukdale.h5")  # doctest: +SKIP
    """
    houses = _houses(Path(input))
    folder = next(iter(houses.values())).parent / "metadata"
    if not (folder / "dataset.yaml").is_file():
        raise FileNotFoundError(f"{folder} is missing or empty; it is part of UK-DALE's download")
    _convert(houses, Descriptions(folder), output, overwrite)


def _houses(folder: Path) -> dict[int, Path]:
    files = files_in(folder.resolve(), ".dat") if not folder.is_file() else []
    homes = {file.parent for file in files if re.fullmatch(r"(channel_\d+|mains)\.dat", file.name)}
    found = numbered(homes, r"house_(\d+)")
    if not found:
        raise ValueError(f"{folder} is not a folder with files like house_1/channel_1.dat")
    return one_of_each(found, "house")


def _convert(
    houses: dict[int, Path], descriptions: Descriptions, output: PathLike, overwrite: bool
) -> None:
    buildings = []
    for number, house in houses.items():
        building = descriptions.building(number)
        buildings.append((building, _files(house, building, descriptions.devices)))
    convert_described(descriptions, buildings, output, overwrite)


def _files(house: Path, building: Metadata, devices: Metadata) -> list[RawFile]:
    channels, files = dict(sorted(numbered(house.iterdir(), r"channel_(\d+)\.dat"))), []
    for meter, description in building["elec_meters"].items():
        measured = devices[description["device_model"]]["measurements"]
        columns = [("power", m["type"]) for m in measured if m["physical_quantity"] == "power"]
        path = channels.pop(meter, None)
        if path is None and set(columns) == {ACTIVE, APPARENT}:
            path, columns = house / "mains.dat", MAINS_DAT
        else:
            columns = columns[:1]
        if path is not None and path.is_file():
            files.append(RawFile(path, 0, {meter: dict(enumerate(columns, 1))}, " ", 0))
    if channels:
        raise ValueError(f"{channels.popitem()[1]} is not a meter of this data set")
    return files
