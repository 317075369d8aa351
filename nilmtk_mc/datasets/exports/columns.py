"""From sensors and their roles to a frame of watts, and an account of what each became."""

import re
from collections import defaultdict

import numpy as np
import pandas as pd

from nilmtk_mc.datasets.exports import sensor_units, titles
from nilmtk_mc.datasets.exports import vocabulary as known
from nilmtk_mc.datasets.exports.options import Options
from nilmtk_mc.datasets.exports.power import (
    Converted,
    Timing,
    to_watts,
    with_lengths_of,
    with_usual_sign,
)
from nilmtk_mc.datasets.exports.rhythm import on_one_index
from nilmtk_mc.datasets.exports.roles import Roles, listed
from nilmtk_mc.datasets.exports.sensors import Sensor
from nilmtk_mc.datasets.exports.titles import Unit
from nilmtk_mc.datasets.names import MAINS, MAINS_SIGNALS

SYMBOLS = {"active": "W", "apparent": "VA", "reactive": "var", "energy": "Wh"}
SYMBOLS |= {"current": "A", "voltage": "V"}
PREFIXES = {1000: "k", 0.001: "m", 1e6: "M"}
OTHER_ENERGIES = {1 / 3600: "Ws", 1 / 60: "Wmin"}
STATE_THE_UNIT = "to keep it, use --unit 'COLUMN=UNIT'"


def build_frame(roles: Roles, time_title: str, options: Options) -> tuple[pd.DataFrame, list[str]]:
    """The watts, and sentences on what was lost. `attrs["notes"]` says what each column became."""
    mains, left_out = roles.drawn + roles.returned, dict(roles.left_out)
    on_change = True if re.search("(?i)changed|last.?updated", time_title) else None
    on_change = options.logged == "on-change" if options.logged else on_change
    if on_change:
        _hold_lone_readings([*mains, *roles.others.values()])
    readings, unit_of, losses = _read_sensors(roles, options, left_out)
    last = max(table.index.asi8[-1] for table in readings.values())
    converted = {}
    for sensor, table in readings.items():
        # An appliance may rest for weeks, whereas mains that never changes has lost its meter.
        holds = sensor not in mains or options.logged == "on-change"
        timing = Timing(on_change, holds, titles.is_end(time_title), last)
        if not on_change:
            table = with_lengths_of(readings[mains[0]], table, unit_of[sensor])
        converted[sensor] = to_watts(table, unit_of[sensor], timing)
        if sensor not in roles.returned and (sensor not in mains or len(mains) == 1):
            converted[sensor] = with_usual_sign(converted[sensor], unit_of[sensor])
        losses += [f"{sensor.title.text!r}: {text}" for text in converted[sensor].warnings]
    if not all(len(converted[sensor].intervals.starts) for sensor in mains):
        raise ValueError("at least two mains readings are needed")

    # Columns that turn out to be no appliance must not decide whether a grid is needed.
    frame = _on_one_index(converted, mains)
    total = _mains(frame, roles, unit_of)
    for name, sensor in roles.others.items():
        if sensor in converted and name not in MAINS_SIGNALS and sensor.title.unit.scale is None:
            watts = converted[sensor].intervals.values
            if doubt := sensor_units.doubt_about_appliance(sensor.title, watts, total):
                left_out[sensor] = f"has no unit and {doubt}; {STATE_THE_UNIT}"
                del converted[sensor]
    if "period" in frame.attrs and len(converted) < len(readings):
        total = _mains(frame := _on_one_index(converted, mains), roles, unit_of)
    if total.count() < 2:
        raise ValueError("at least two mains readings are needed")

    others = {name: sensor for name, sensor in roles.others.items() if sensor in converted}
    watts = pd.DataFrame({MAINS: total} | {name: frame[one] for name, one in others.items()})
    watts = watts.astype(np.float32).dropna(how="all")
    index, zone = pd.DatetimeIndex(watts.index, name="timestamp"), readings[mains[0]].index.tz
    watts.index = index.tz_localize("UTC").tz_convert(zone) if zone else index
    watts.attrs["mains_type"] = "apparent" if unit_of[mains[0]].quantity == "apparent" else "active"

    def source(sensors: list[Sensor]) -> str:
        hows = dict.fromkeys(_how(unit_of[one], converted[one]) for one in sensors)
        return f"{' + '.join(repr(one.title.text) for one in sensors)} ({'; '.join(hows)})"

    net = f", less {source(roles.returned)}" if roles.returned else ""
    became = [f"{MAINS} is {source(roles.drawn)}{net}"]
    became += [f"{name} is {source([sensor])}" for name, sensor in others.items()]
    if period := frame.attrs.get("period"):
        became.append(f"The rows are not evenly spaced, so they were averaged over {period} s")
    watts.attrs["notes"] = became
    return watts, losses + _left_out_in_words(left_out)


def _hold_lone_readings(sensors: list[Sensor]) -> None:
    """A sensor that never changes has one row, which stands until the file ends."""
    last = max(sensor.rows["time"].max() for sensor in sensors if len(sensor.rows))
    for sensor in sensors:
        if len(sensor.rows) == 1:
            sensor.rows = pd.concat([sensor.rows, sensor.rows.assign(time=last)])


def _read_sensors(
    roles: Roles, options: Options, left_out: dict[Sensor, str]
) -> tuple[dict[Sensor, pd.DataFrame], dict[Sensor, Unit], list[str]]:
    """The readings and the unit of each sensor that can be used; the others join `left_out`."""
    mains = roles.drawn + roles.returned
    unit_of = {one: sensor_units.unit_of(one.title, options.unit) for one in mains}
    readings, losses = {}, []
    for sensor in mains:
        table = sensor.readings(unit_of[sensor], options.average_repeats)
        readings[sensor], codes = sensor_units.without_codes(table, unit_of[sensor])
        if codes:
            losses.append(f"{sensor.title.text!r}: {codes} readings are a code for 'missing'")
        if readings[sensor]["value"].count() < 2:
            raise ValueError(f"at least two mains readings are needed in {sensor.title.text!r}")
    sensor_units.check_mains(readings, options.unit)

    stated = [one.title.unit for one in [*mains, *roles.others.values()]]
    has_kilowatts = any(
        unit.scale == 1000 and unit.quantity in sensor_units.POWERS for unit in stated
    )
    for sensor in [*mains, *roles.others.values()] if has_kilowatts else []:
        unit, name = sensor_units.unit_of(sensor.title, options.unit), sensor.title.text
        is_needed = sensor in mains or (sensor.title.is_appliance and unit.quantity != "energy")
        if is_needed and unit.scale is None:
            raise ValueError(f"{name!r} has no unit, and other columns are kW; use --unit kW or W")
    for sensor in roles.others.values():
        unit = sensor_units.unit_of(sensor.title, options.unit)
        if not np.isfinite(sensor.rows["value"]).any() and not sensor.title.is_appliance:
            left_out[sensor] = "no readings"
        elif unit.scale is None and (has_kilowatts or unit.quantity == "energy"):
            left_out[sensor] = f"has no unit; {STATE_THE_UNIT}"
        elif (table := sensor.readings(unit, options.average_repeats))["value"].count() < 2:
            left_out[sensor] = "only one reading"
        else:
            readings[sensor], unit_of[sensor] = table, unit
    return readings, sensor_units.settle_totals(unit_of, readings, mains), losses


def _on_one_index(converted: dict[Sensor, Converted], mains: list[Sensor]) -> pd.DataFrame:
    intervals = [one.intervals for one in converted.values()]
    frame = on_one_index(intervals[: len(mains)], intervals[len(mains) :])
    frame.columns = pd.Index(list(converted), dtype=object)
    return frame


def _mains(frame: pd.DataFrame, roles: Roles, unit_of: dict[Sensor, Unit]) -> pd.Series:
    def total(parts: list[Sensor]) -> pd.Series:
        # Every leg and counter must have a reading, but only one tariff is in force at a time.
        said = [{*one.title.words, *one.title.part} for one in parts]
        are_tariffs = all(words & (known.TARIFFS | known.TARIFF_MARKS) for words in said)
        needed = 1 if are_tariffs and not unit_of[parts[0]].running else len(parts)
        take_turns = frame[parts].count(axis=1).max() == 1  # as a meter and its replacement do
        return frame[parts].sum(axis=1, min_count=1 if take_turns else needed)

    drawn = total(roles.drawn)
    if not roles.returned:
        return drawn
    # Some meters write what is returned with a minus sign, and some nothing while they draw.
    returned = total(roles.returned).abs()
    return drawn - returned.mask(returned.isna() & (drawn > 0), 0)


def _how(unit: Unit, converted: Converted) -> str:
    symbol = PREFIXES.get(unit.scale or 1, "") + SYMBOLS[unit.quantity]
    symbol = OTHER_ENERGIES.get(unit.scale or 1, symbol)
    return ", ".join(filter(None, [symbol if unit.scale else f"taken as {symbol}", converted.how]))


def _left_out_in_words(left_out: dict[Sensor, str]) -> list[str]:
    by_reason = defaultdict(list)
    for sensor, reason in left_out.items():
        by_reason[reason].append(sensor)
    return [f"Left out {listed(sensors)}: {reason}" for reason, sensors in by_reason.items()]
