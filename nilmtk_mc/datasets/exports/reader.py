"""Reading a meter export, and converting it to a NILMTK file."""

import logging
from pathlib import Path
from typing import Any

import pandas as pd

from nilmtk_crf.support.files import PathLike, reserving
from nilmtk_mc.datasets.exports.columns import build_frame
from nilmtk_mc.datasets.exports.days import row_for_each_time
from nilmtk_mc.datasets.exports.layout import read_layout
from nilmtk_mc.datasets.exports.options import Columns, Options, Units, as_list, read_units
from nilmtk_mc.datasets.exports.roles import assign_roles
from nilmtk_mc.datasets.exports.sensor_units import state_units
from nilmtk_mc.datasets.exports.sensors import find_sensors
from nilmtk_mc.datasets.exports.table import read_table
from nilmtk_mc.datasets.from_tables import write_dataset
from nilmtk_mc.user_files.errors import about
from nilmtk_mc.user_files.writing import check_output

log = logging.getLogger(__name__)


@reserving()
def convert_csv(
    input: PathLike,
    output: PathLike,
    *,
    mains_type: str | None = None,
    overwrite: bool = False,
    **options: Any,
) -> None:
    """Convert a meter export to building 1 of a NILMTK file; `options` are `read_meter_csv`'s.

    Local times for which no `timezone` is given are stored as UTC, so they read as written.
    `mains_type` is "active", unless it is given or the header says "apparent" or VA.

    `output` is the NILMTK HDF5 file to write. An existing one is replaced only with `overwrite`.

    >>> simulate_house(days=1).to_csv("meter.csv")
    >>> convert_csv("meter.csv", "home.h5", timezone="Europe/London")
    """
    check_output(output, overwrite, [input])
    frame = read_meter_csv(input, **options)
    if frame.index.tz is None:
        frame.index = frame.index.tz_localize("UTC")
    mains_type, notes = mains_type or frame.attrs["mains_type"], frame.attrs["notes"]
    write_dataset(frame, output, mains_type=mains_type, notes=notes, overwrite=overwrite)


def read_meter_csv(
    path: PathLike,
    *,
    timezone: str | None = None,
    unit: Units = None,
    mains: Columns = None,
    returned: Columns = None,
    logged: str | None = None,
    date_order: str | None = None,
    decimal: str | None = None,
    average_repeats: bool = False,
) -> pd.DataFrame:
    """Read a meter export as watts in "mains" and other columns, sorted by time.

    The file may hold power, energy in each interval or running totals, in a column or in rows
    for each sensor. The options settle what it leaves open, and an error asks for each when it
    is needed.

    timezone: of local times, such as "Europe/London".
    unit: of columns whose title names none: "W", "kW", "Wh" or "kWh"; "kWh-total" and
        "kWh-interval" also say which kind of energy. For single columns, {"Sub 1": "Wh"};
        for both, ["kW", "Sub 1=Wh"].
    mains: the column that is mains, or a list of legs or tariffs to be added.
    returned: the column, or a list of them, to be subtracted as returned to the grid.
    logged: "on-change" if each reading holds until the next, or "regularly" if none does.
    date_order: "dmy", "mdy" or "ymd".
    decimal: the decimal mark, "." or ",".
    average_repeats: whether to average different readings that have one timestamp.

    The frame's `attrs["notes"]` says what each column became and what was left out; the latter
    is also logged. `attrs["mains_type"]` is "apparent" if the header says so, else "active".

    >>> simulate_house(days=1).to_csv("meter.csv")
    >>> watts = read_meter_csv("meter.csv", timezone="Europe/London")["mains"]
    """
    columns = as_list(mains), as_list(returned)
    options = Options(
        timezone, *read_units(unit), *columns, logged, date_order, decimal, average_repeats
    )
    with about(path := Path(path)):
        layout = read_layout(path)
        layout, table = row_for_each_time(layout, read_table(path, layout, decimal))
        sensors = find_sensors(layout, table, options)
        words = ", ".join(repr(layout.header[at]) for at in table.labels)
        del table
        state_units(sensors, options)
        watts, losses = build_frame(assign_roles(sensors, options), layout.time_title, options)
    for loss in losses:
        log.warning("%s: %s", path, loss)
    watts.attrs["notes"] += losses + ([f"Read as labels: {words}"] if words else [])
    return watts
