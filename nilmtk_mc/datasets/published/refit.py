"""REFIT: one CSV file for each house."""

import re
from pathlib import Path

from nilmtk_crf.host.files import PathLike
from nilmtk_crf.host.frames import ACTIVE
from nilmtk_mc.datasets.published.descriptions import Descriptions
from nilmtk_mc.datasets.published.raw_files import RawFile, convert_described, one_of_each
from nilmtk_mc.datasets.source import column_positions, files_in

METERS = ["Aggregate", *(f"Appliance{number}" for number in range(1, 10))]
ABSENT_HOUSE, LAST_HOUSE = 14, 21


def convert_refit(input: PathLike, output: PathLike, *, overwrite: bool = False) -> None:
    """Convert a CLEAN_HouseN.csv file, or a folder of them.

    REFIT has no house 14, so as in NILMTK houses 15 to 21 become buildings 14 to 20.
    """
    names = {
        path: re.fullmatch(r"(?i)(?:clean_)?house_?(\d+)\.csv", path.name)
        for path in files_in(Path(input), ".csv")
    }
    houses = one_of_each([(int(name[1]), path) for path, name in names.items() if name], "house")
    if not houses:
        raise ValueError(f"found no file named like CLEAN_House1.csv at {input}")
    descriptions = Descriptions.from_nilmtk("refit")
    buildings = []
    for house, path in houses.items():
        if house == ABSENT_HOUSE or not 1 <= house <= LAST_HOUSE:
            raise ValueError(f"{path}: REFIT has no house {house}")
        at = column_positions(path, required=["Unix"])
        meters = {
            meter: {at[name.lower()]: ACTIVE}
            for meter, name in enumerate(METERS, 1)
            if name.lower() in at
        }
        building = descriptions.building(house - (house > ABSENT_HOUSE))
        buildings.append((building, [RawFile(path, at["unix"], meters)]))
    convert_described(descriptions, buildings, output, overwrite)
