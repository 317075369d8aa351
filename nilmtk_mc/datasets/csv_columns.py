"""What the titles of a meter export's columns say: names, units and which one is mains."""

import logging
import re
from dataclasses import dataclass

from nilmtk_mc.datasets.names import MAINS, MAINS_SIGNALS, MAINS_TYPES, squash

log = logging.getLogger(__name__)

MAINS_NAMES = {
    *("mains", "main", "mainspower", "aggregate", "total", "totalpower", "wholehouse", "house"),
    *("use", "grid", "consumption", "power", "activepower", "mainsactive", "watts"),
}
SIGNAL_QUANTITIES = {
    squash(spelling): quantity
    for name in MAINS_SIGNALS
    for quantity in [name.removeprefix("mains ")]
    for spelling in (name, f"{name} power", quantity, f"{quantity} power")
} | {"amps": "current", "currenta": "current", "volts": "voltage", "voltagev": "voltage"}
# The quantity, and the factor to its base unit. No home's meter reads megawatts.
UNITS = {
    prefix + unit: (quantity, factor)
    for prefix, factor in {"": 1, "k": 1000, "m": 0.001}.items()
    for unit, quantity in [
        *[("w", "active"), ("va", "apparent"), ("var", "reactive")],
        *[("a", "current"), ("v", "voltage")],
    ]
} | {"watts": ("active", 1)}
ENERGY_UNIT = "[km]?(?:w|va|var)h"
ANY_UNIT = "|".join([*UNITS, ENERGY_UNIT])
# A bare A or V could be part of a name, as in "fridge A".
NAME_AND_UNIT = re.compile(
    rf"(?is)(.*?)(?:\s*[(\[]\s*({ANY_UNIT})\s*[)\]]|(?:^|[\s_/]+(?:in\s)?)(?![av]$)({ANY_UNIT}))?"
)


@dataclass
class Column:
    position: int
    name: str
    quantity: str  # "active", "apparent" or "reactive" power, "current", "voltage" or "energy"
    scale: float | None  # None if the title leaves the unit open


def read_columns(titles: dict[int, str], mains: str | None) -> list[Column]:
    """The columns that are mains, more about mains, or an appliance's power."""
    columns = [_column(position, title) for position, title in titles.items()]
    chosen = _find_mains(columns, mains)
    if chosen.quantity not in MAINS_TYPES:
        raise ValueError(
            f"{titles[chosen.position]!r} is not mains power in W or kW, but {chosen.quantity}"
        )
    chosen.name = MAINS
    kept = []
    for column in columns:
        if column.quantity in MAINS_TYPES or column.name in MAINS_SIGNALS:
            kept.append(column)
        else:
            log.warning("Left out %r, which is not watts but %s", column.name, column.quantity)
    return kept


def _column(position: int, title: str) -> Column:
    if re.search(rf"(?i)(?<![a-z]){ENERGY_UNIT}(?![a-z])", title):
        return Column(position, title, "energy", None)
    match = NAME_AND_UNIT.fullmatch(title)
    assert match is not None
    name, unit = match[1] or title, (match[2] or match[3] or "").lower()
    quantity, scale = UNITS.get(unit, ("active", None))
    if squash(name) in SIGNAL_QUANTITIES:
        quantity = SIGNAL_QUANTITIES[squash(name)]
        if quantity in ("current", "voltage"):
            scale = scale or 1  # --unit is about power
        name = f"mains {quantity}"
    elif quantity != "active" and squash(name) in MAINS_NAMES:
        name = f"mains {quantity}"
    elif quantity not in MAINS_TYPES:
        name = title  # so that "fridge (A)" may stand beside "fridge (W)"
    return Column(position, name, quantity, scale)


def _find_mains(columns: list[Column], wanted: str | None) -> Column:
    names = [column.name for column in columns]
    if not names:
        raise ValueError("there is no column of readings beside the timestamps")
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f"two columns are called {name!r}")
    if wanted is None and len(columns) == 1:
        return columns[0]
    preferences = [{MAINS}, MAINS_NAMES, {squash("mains apparent")}]
    if wanted is not None:
        preferences = [{squash(_column(0, wanted).name)}]
    for accepted in preferences:
        if candidates := [column for column in columns if squash(column.name) in accepted]:
            break
    if len(candidates) != 1:
        listed = ", ".join(map(repr, names))
        raise ValueError(f"which of the columns {listed} is mains? Name it with --mains")
    if MAINS in names and candidates[0].name != MAINS:
        raise ValueError(f"another column is called 'mains'; rename it to use {wanted!r}")
    return candidates[0]
