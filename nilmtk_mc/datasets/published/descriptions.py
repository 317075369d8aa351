"""A data set's NILM Metadata, cut down to the meters that were converted."""

import logging
from collections.abc import Collection
from pathlib import Path

import nilmtk

from nilmtk_mc.datasets.store import Metadata
from nilmtk_mc.user_files.bounded_yaml import load_yaml
from nilmtk_mc.user_files.errors import about

log = logging.getLogger(__name__)


class Descriptions:
    """A folder of dataset.yaml, meter_devices.yaml and a file for each building."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.dataset = self._load("dataset")
        self.devices = self._load("meter_devices")

    @classmethod
    def from_nilmtk(cls, name: str) -> Descriptions:
        return cls(Path(nilmtk.__file__).parent / "dataset_converters" / name / "metadata")

    def building(self, number: int) -> Metadata:
        if not (self._folder / f"building{number}.yaml").is_file():
            raise ValueError(f"{self.dataset['name']} has no building {number}")
        return self._load(f"building{number}")

    def _load(self, name: str) -> Metadata:
        path = self._folder / f"{name}.yaml"
        with about(path):
            return load_yaml(path.read_bytes())


def restrict(building: Metadata, present: Collection[int]) -> Metadata:
    """The description of a building of which only some meters are present."""
    every = building["elec_meters"]
    meters = {number: dict(meter) for number, meter in every.items() if number in present}
    for meter in meters.values():
        if meter.get("submeter_of", 0) not in (0, *meters):
            meter["submeter_of"] = 0

    site = {number for number, meter in every.items() if meter.get("site_meter")}
    spare = {number for number in site if every[number].get("disabled")}
    if not site - spare <= meters.keys():
        # One leg of a supply must not pass for the whole, but a second whole-house meter may.
        for number in (site - spare) & meters.keys():
            meters[number].update(site_meter=False, submeter_of=0)
        for number in spare & meters.keys():
            del meters[number]["disabled"]
    readable = set(meters)
    if any(meter.get("site_meter") for meter in meters.values()):
        readable.add(0)  # stands for mains; NILMTK cannot open a file in which it stands for none
    else:
        missing = " and ".join(map(str, sorted(site - meters.keys())))
        log.warning("Building %s has no mains without meter %s", building["instance"], missing)

    appliances = [item for item in building["appliances"] if set(item["meters"]) <= readable]
    return {**building, "elec_meters": meters, "appliances": appliances}
