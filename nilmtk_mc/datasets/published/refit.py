"""REFIT: one CSV file for each house."""

import math
from collections import Counter
from pathlib import Path

import pandas as pd

from nilmtk_crf.host.frames import ACTIVE
from nilmtk_crf.support.files import PathLike
from nilmtk_mc.datasets.published import refit_plugs
from nilmtk_mc.datasets.published.descriptions import Descriptions
from nilmtk_mc.datasets.published.raw_files import RawFile, convert_described, numbered, one_of_each
from nilmtk_mc.datasets.raw_text import column_positions, files_in
from nilmtk_mc.datasets.store import Metadata

PLUGS = range(1, 10)
ABSENT_HOUSE, LAST_HOUSE = 14, 21
SOLAR_NOTE = "Solar panels distort mains in daylight, when it is not the home's consumption"


def convert_refit(input: PathLike, output: PathLike, *, overwrite: bool = False) -> None:
    """Convert a CLEAN_HouseN.csv file, or a folder of them.

    REFIT has no house 14, so as in NILMTK houses 15 to 21 become buildings 14 to 20.
    Appliances are named as in REFIT's own list, and rows with Issues=1 are left out.

    `output` is the NILMTK HDF5 file to write. An existing one is replaced only with `overwrite`.

    >>> convert_refit("CLEAN_House2.csv", "refit.h5")  # doctest: +SKIP
    """
    found = numbered(files_in(Path(input), ".csv"), r"(?i)(?:clean_)?house_?(\d+)\.csv")
    houses = one_of_each(found, "house")
    if not houses:
        raise ValueError(f"found no file named like CLEAN_House1.csv at {input}")
    descriptions = Descriptions.from_nilmtk("refit")
    buildings = []
    for house, path in houses.items():
        if house == ABSENT_HOUSE or not 1 <= house <= LAST_HOUSE:
            raise ValueError(f"{path}: REFIT has no house {house}")
        building = descriptions.building(house - (house > ABSENT_HOUSE))
        buildings.append(_describe(house, building, path, descriptions.dataset["timezone"]))
    convert_described(descriptions, buildings, output, overwrite)


def _describe(
    house: int, building: Metadata, path: Path, timezone: str
) -> tuple[Metadata, list[RawFile]]:
    """Plug N is meter N + 1, as in NILMTK. Its other appliance, if any, is a meter from 11 on."""
    columns = {1: "aggregate"} | {plug + 1: f"appliance{plug}" for plug in PLUGS}
    appliances = {item["meters"][0]: item for item in building["appliances"]}
    for plug, appliance in refit_plugs.CORRECTIONS.get(house, {}).items():
        if appliance is None:
            del appliances[plug + 1], columns[plug + 1]
        else:
            appliances[plug + 1] = appliance._asdict()

    notes = [SOLAR_NOTE] if house in refit_plugs.SOLAR_HOUSES else []
    for plug, change in refit_plugs.CHANGES.get(house, {}).items():
        notes.append(f"Appliance{plug} ({appliances[plug + 1]['type']}) {change}")
    spans: dict[int, tuple[float, float]] = {}
    for extra, swap in enumerate(refit_plugs.SWAPS.get(house, ()), len(PLUGS) + 2):
        # The hour is not known, so the day itself belongs to neither.
        start, end = pd.date_range(swap.day, periods=2, tz=timezone)
        before, after = (swap.plug + 1, extra) if swap.usual_is_first else (extra, swap.plug + 1)
        spans |= {before: (0, start.timestamp()), after: (end.timestamp(), math.inf)}
        columns[extra], appliances[extra] = columns[swap.plug + 1], swap.other._asdict()
        first, second = (appliances[meter]["original_name"] for meter in (before, after))
        notes.append(f"Appliance{swap.plug} is {first} before {swap.day}, and {second} after it")

    instances: Counter[str] = Counter()
    for meter, item in sorted(appliances.items()):
        instances[item["type"]] += 1
        appliances[meter] = item | {"instance": instances[item["type"]], "meters": [meter]}
    wiring = building["elec_meters"]
    building = building | {
        "elec_meters": {meter: wiring.get(meter, wiring[2]) for meter in columns},
        "appliances": [item for _, item in sorted(appliances.items())],
        "notes": notes,
    }
    at = column_positions(path, required=["Unix"])
    meters = {meter: {at[name]: ACTIVE} for meter, name in columns.items() if name in at}
    return building, [RawFile(path, at["unix"], meters, faulty=at.get("issues"), spans=spans)]
