"""AMPds2 and the AMPds of 2013: one CSV file for each meter of one house."""

from pathlib import Path

from nilmtk_crf.support.files import PathLike
from nilmtk_mc.datasets.published.descriptions import Descriptions
from nilmtk_mc.datasets.published.raw_files import RawFile, convert_described, one_of_each
from nilmtk_mc.datasets.raw_text import column_positions, files_in
from nilmtk_mc.datasets.store import Measurement, Metadata

COLUMNS: dict[str, Measurement] = {
    "V": ("voltage", ""),
    "I": ("current", ""),
    "f": ("frequency", ""),
    "DPF": ("power factor", "real"),
    "APF": ("power factor", "apparent"),
    "P": ("power", "active"),
    "Pt": ("cumulative energy", "active"),
    "Q": ("power", "reactive"),
    "Qt": ("cumulative energy", "reactive"),
    "S": ("power", "apparent"),
    "St": ("cumulative energy", "apparent"),
}
# NILMTK's description types these as "unknown".
TYPES = {
    "CDE": "tumble dryer",
    "CWE": "washing machine",
    "DWE": "dish washer",
    "FRE": "electric furnace",
    "HTE": "electric water heating appliance",
}


def convert_ampds2(input: PathLike, output: PathLike, *, overwrite: bool = False) -> None:
    """Convert the files of single meters, such as Electricity_WHE.csv, that are in `input`.

    `output` is the NILMTK HDF5 file to write. An existing one is replaced only with `overwrite`.

    >>> convert_ampds2("AMPds2", "ampds2.h5")  # doctest: +SKIP
    """
    descriptions = Descriptions.from_nilmtk("ampds")
    building = descriptions.building(1)
    meters = {"WHE": 1} | {a["original_name"]: a["meters"][0] for a in building["appliances"]}
    codes = {
        path: path.stem.upper().removeprefix("ELECTRICITY_")
        for path in files_in(Path(input), ".csv")
    }
    found = [(meters[code], path) for path, code in codes.items() if code in meters]
    if not found:
        raise ValueError(f"found no file of a single meter, like Electricity_WHE.csv, at {input}")
    files = [_raw_file(meter, path) for meter, path in one_of_each(found, "meter").items()]
    convert_described(descriptions, [(_with_types(building), files)], output, overwrite)


def _raw_file(meter: int, path: Path) -> RawFile:
    at = column_positions(path, required=list(COLUMNS))
    time = next((at[name] for name in ("unix_ts", "ts", "timestamp") if name in at), None)
    if time is None:
        raise ValueError(f"{path} has no column 'unix_ts' or 'TS'")
    return RawFile(path, time, {meter: {at[name.lower()]: kind for name, kind in COLUMNS.items()}})


def _with_types(building: Metadata) -> Metadata:
    """The "unknown" entries stay, for experiments written against NILMTK's names."""
    typed = [
        {**item, "type": TYPES[item["original_name"]], "instance": 1, "dominant_appliance": True}
        for item in building["appliances"]
        if item["original_name"] in TYPES
    ]
    return {**building, "appliances": typed + building["appliances"]}
