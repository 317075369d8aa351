"""From tables of mains and appliance columns to a NILMTK file."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from nilmtk_crf.host.frames import ACTIVE
from nilmtk_crf.support.files import PathLike, reserving
from nilmtk_mc.datasets.names import MAINS, MAINS_SIGNALS, MAINS_TYPES, describe_appliances
from nilmtk_mc.datasets.store import Measurement, Metadata, Store, new_store
from nilmtk_mc.datasets.zones import zone_name
from nilmtk_mc.user_files.writing import check_output


@reserving()
def write_dataset(
    buildings: pd.DataFrame | Iterable[pd.DataFrame] | Mapping[int, pd.DataFrame],
    output: PathLike,
    *,
    mains_type: str = "active",
    notes: Sequence[str] = (),
    overwrite: bool = False,
) -> None:
    """Write frames, one for each building, to a NILMTK HDF5 file.

    A frame has a time-zone-aware index, watts in "mains" and in a column for each appliance,
    and perhaps "mains reactive", "mains apparent", "mains current" or "mains voltage".
    Buildings are numbered from 1 unless they come as a mapping. The file takes the time zone
    of the first. `mains_type` says which kind of power "mains" is. `notes` are sentences that
    are kept with each building, and printed by the commands that read it.

    An existing `output` is replaced only with `overwrite`.

    >>> write_dataset([simulate_house(days=1, seed=seed) for seed in (1, 2)], "homes.h5")
    """
    if mains_type not in MAINS_TYPES:
        raise ValueError(f"mains_type must be 'active' or 'apparent', not {mains_type!r}")
    check_output(output, overwrite)
    if isinstance(buildings, pd.DataFrame):
        buildings = [buildings]
    numbered = iter(
        buildings.items() if isinstance(buildings, Mapping) else enumerate(buildings, 1)
    )
    first = next(numbered, None)
    if first is None:
        raise ValueError("there are no buildings to write")

    with new_store(output, zone_name(_times(*first))) as store:
        for building, frame in chain([first], numbered):
            _write_building(store, building, frame, mains_type, notes)
        store.describe_dataset({"name": Path(output).stem})


def _times(building: int, frame: pd.DataFrame) -> pd.DatetimeIndex:
    index = frame.index
    if not isinstance(index, pd.DatetimeIndex) or index.tz is None or index.hasnans:
        raise ValueError(f"building {building} needs an index of timestamps with a time zone")
    if index.has_duplicates:
        raise ValueError(f"building {building} has {index[index.duplicated()][0]} twice")
    return index.as_unit("ns")


def _write_building(
    store: Store, building: int, frame: pd.DataFrame, mains_type: str, notes: Sequence[str]
) -> None:
    if not isinstance(building, int | np.integer) or building < 1:
        raise ValueError(f"buildings are numbered from 1, not {building!r}")
    names = [str(name) for name in frame.columns]
    if MAINS not in names or len(set(names)) < len(names):
        raise ValueError(f"building {building} needs distinct columns, one of them 'mains'")
    columns = {name: frame.iloc[:, position] for position, name in enumerate(names)}
    columns = {name: column for name, column in columns.items() if column.count() > 1}
    if MAINS not in columns:
        raise ValueError(f"building {building} needs at least two mains readings")
    times = _times(building, frame).asi8

    mains = {name: kind for name, kind in MAINS_SIGNALS.items() if name in columns}
    if ("power", mains_type) in mains.values():
        raise ValueError(f"'mains' and 'mains {mains_type}' cannot both be {mains_type} power")
    mains = {MAINS: ("power", mains_type), **mains}
    appliances = describe_appliances(
        name for name in names if name != MAINS and name not in MAINS_SIGNALS
    )
    meters: list[dict[str, Measurement]] = [mains]
    meters += [{name: ACTIVE} for name in appliances if name in columns]

    metadata: Metadata = {"instance": int(building), "elec_meters": {}, "appliances": []}
    for meter, measurements in enumerate(meters, 1):
        values = np.column_stack([columns[name].astype(np.float32) for name in measurements])
        name, kinds = next(iter(measurements)), list(measurements.values())
        if np.isinf(values).any():
            raise ValueError(f"{name!r} of building {building} has an infinite reading")
        store.append(building, meter, times, values, kinds)
        device = store.add_device(np.sort(times[~np.isnan(values[:, 0])], kind="stable"), kinds)
        wiring = {"site_meter": True} if name == MAINS else {"submeter_of": 1}
        metadata["elec_meters"][meter] = device | wiring
        if name != MAINS:
            metadata["appliances"].append({**appliances[name], "meters": [meter]})
    store.describe_building(metadata | ({"notes": list(notes)} if notes else {}))
