"""Settling the unit of each sensor from its title, the user's word and its readings."""

from dataclasses import replace
from typing import NoReturn

import numpy as np
import pandas as pd

from nilmtk_mc.datasets.exports import counters
from nilmtk_mc.datasets.exports import vocabulary as known
from nilmtk_mc.datasets.exports.options import Options
from nilmtk_mc.datasets.exports.roles import find_sensor
from nilmtk_mc.datasets.exports.sensors import Sensor
from nilmtk_mc.datasets.exports.titles import Title, Unit
from nilmtk_mc.datasets.store import SECOND

POWERS = ("active", "apparent", "reactive")
LEAST_PEAK_WATTS = 50  # of any home, whereas few reach 50 kW
LEAST_APPLIANCE_WATTS = 30
LEAST_BILLING_PERIOD = 600  # seconds; from here on, "consumption" is as likely Wh as W
POWER_WORDS = known.QUANTITIES["active"] | known.MAINS | known.HOME
# What loggers write for "no reading" where they must write a number.
LOW_CODES, HIGH_CODES = (-1, -99, -999, -9999, -99999), (65535, 4294967295)


def state_units(sensors: list[Sensor], options: Options) -> None:
    """A unit that the user gives for one column overrules its title."""
    for name, unit in options.units.items():
        sensor = find_sensor(sensors, name)
        sensor.title = replace(sensor.title, unit=unit)


def unit_of(title: Title, default: Unit | None) -> Unit:
    """The title's unit, or else the user's for all columns, unless the title rules that out."""
    unit = title.unit
    if unit.quantity == "energy" and default and default.quantity == "energy":
        running = default.running if unit.running is None else unit.running
        return Unit("energy", unit.scale or default.scale, running)
    if unit.scale is None and unit.quantity in ("current", "voltage"):
        return unit._replace(scale=1)
    if unit.scale is not None or default is None or unit.quantity not in POWERS:
        return unit
    if default.quantity != "energy":
        return default if unit.quantity == "active" else unit._replace(scale=default.scale)
    says_power = unit.quantity != "active" or title.words & known.QUANTITIES["active"]
    return unit if says_power else default


def without_codes(readings: pd.DataFrame, unit: Unit) -> tuple[pd.DataFrame, int]:
    """Mains without numbers that stand for "missing", and how many there were."""
    values = readings["value"]
    below = values[values < 0].unique()
    codes = [*below] if len(below) == 1 and below[0] in LOW_CODES else []
    is_code = values.isin(codes + ([] if unit.quantity == "energy" else [*HIGH_CODES]))
    if is_code.any():
        readings = readings.assign(value=values.mask(is_code))
    return readings, is_code.sum()


def check_mains(parts: dict[Sensor, pd.DataFrame], default: Unit | None) -> None:
    """Mains without a unit is taken as watts, unless anything suggests otherwise."""
    peak = sum(readings["value"].abs().max() for readings in parts.values())
    for sensor, readings in parts.items():
        title, unit = sensor.title, unit_of(sensor.title, default)
        values = readings["value"].dropna().to_numpy()
        if title.unit.scale is not None:
            continue
        if unit.quantity != "energy" and counters.only_counts_up(values):
            problem = "only counts up, like a meter's total; use --unit kWh or Wh"
            problem += f", or if it is power, --unit '{title.text}=W'"
        elif unit.scale is not None:
            if unit.quantity == "energy" or np.median(values) * unit.scale < counters.MOST_WATTS:
                continue
            problem = f"is then mostly over 100 kW; if that is so, use --unit '{title.text}=kW'"
        elif unit.quantity == "energy":
            problem = "is energy in no stated unit; use --unit kWh or Wh"
        elif 0 < peak < LEAST_PEAK_WATTS:
            problem = f"peaks at {peak:g}, which looks like kW or kWh; use --unit kW or W if it "
            problem += "is power, and --unit kWh or Wh if it is the energy in each interval"
        elif _period(readings) >= LEAST_BILLING_PERIOD and _may_be_energy(title):
            problem = "may be power or the energy in each interval; use --unit W or Wh"
        else:
            continue
        raise ValueError(f"{title.text!r} {problem}")


def settle_totals(
    units: dict[Sensor, Unit], readings: dict[Sensor, pd.DataFrame], mains: list[Sensor]
) -> dict[Sensor, Unit]:
    """Say of each energy whether it is a running total. One that hardly changes follows others."""
    energies = [sensor for sensor, unit in units.items() if unit.quantity == "energy"]
    running = {sensor: _is_total(sensor, units[sensor], readings[sensor]) for sensor in energies}
    # One meter does not mix the two, but a morning's solar can pass for a total.
    guessed = [sensor for sensor in energies if sensor in mains and units[sensor].running is None]
    if {running[sensor] for sensor in guessed} >= {True, False}:
        _ask_whether_total(next(sensor for sensor in guessed if running[sensor]), units)
    kinds = set(running.values()) - {None}
    for sensor in [sensor for sensor in energies if running[sensor] is None]:
        if len(kinds) == 1:
            running[sensor] = next(iter(kinds))
        elif readings[sensor]["value"].nunique() > 1 and "seconds" not in readings[sensor]:
            _ask_whether_total(sensor, units)
    return {sensor: unit._replace(running=running.get(sensor)) for sensor, unit in units.items()}


def _is_total(sensor: Sensor, unit: Unit, readings: pd.DataFrame) -> bool | None:
    if unit.running is not None:
        return unit.running
    if sensor.title.words & known.RUNNING:
        return True
    watt_hours = readings["value"].dropna().to_numpy() * unit.scale
    return counters.is_running_total(watt_hours, _period(readings))


def _ask_whether_total(sensor: Sensor, units: dict[Sensor, Unit]) -> NoReturn:
    name, unit = sensor.title.text, "kWh" if units[sensor].scale == 1000 else "Wh"
    raise ValueError(
        f"{name!r} may be a running total or the energy in each interval; "
        f"use --unit '{name}={unit}-total' or '{name}={unit}-interval'"
    )


def doubt_about_appliance(title: Title, watts: np.ndarray, mains: pd.Series) -> str | None:
    """Why a column whose title has no unit cannot be taken for an appliance's power."""
    used = watts[watts > 0]
    is_net = mains.min() < 0
    if len(used) and not is_net and np.quantile(used, 0.9) > 1.5 * mains.max():
        return "would exceed mains"
    if counters.only_counts_up(watts):
        return "only counts up"
    if title.is_appliance:
        return None
    if len(used) and not is_net and np.minimum(watts, mains.max()).mean() > 1.1 * mains.mean():
        return "would exceed mains"
    # An appliance switches, whereas a voltage, a temperature or a serial number does not.
    peak = watts.max(initial=0)
    if peak < LEAST_APPLIANCE_WATTS or watts.min() > peak / 2 or watts.min() < -peak / 10:
        return "does not vary as an appliance does"
    return None


def _may_be_energy(title: Title) -> bool:
    return (
        bool(title.words & (known.USE | known.DRAWN | known.VALUES))
        and not title.words & POWER_WORDS
    )


def _period(readings: pd.DataFrame) -> float:
    return float(np.median(np.diff(readings.index.asi8))) / SECOND
