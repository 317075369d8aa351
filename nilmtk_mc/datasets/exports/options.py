"""What a user says about a file to settle what it leaves open."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from nilmtk_mc.datasets import zones
from nilmtk_mc.datasets.exports import times, titles

Columns = str | Sequence[str] | None
Units = str | Sequence[str] | Mapping[str, str] | None
LOGGED = ("on-change", "regularly")


@dataclass
class Options:
    timezone: str | None
    unit: titles.Unit | None  # of columns whose title names none
    units: dict[str, titles.Unit]  # of single columns
    mains: list[str]
    returned: list[str]
    logged: str | None
    date_order: str | None
    decimal: str | None
    average_repeats: bool

    def __post_init__(self) -> None:
        self.timezone = self.timezone and zones.checked_zone(self.timezone)
        choices = {"logged": LOGGED, "date_order": times.DATE_ORDERS, "decimal": (".", ",")}
        for option, allowed in choices.items():
            if (value := getattr(self, option)) not in (None, *allowed):
                listed = " or ".join(map(repr, allowed))
                raise ValueError(f"{option} must be {listed}, not {value!r}")


def as_list(columns: Columns) -> list[str]:
    return [columns] if isinstance(columns, str) else list(() if columns is None else columns)


def read_units(given: Units) -> tuple[titles.Unit | None, dict[str, titles.Unit]]:
    """From such as "kW", ["kW", "Sub_metering_1=Wh"] or {"Sub_metering_1": "Wh"}."""
    if not isinstance(given, Mapping):
        given = {text.rpartition("=")[0]: text.rpartition("=")[2] for text in as_list(given)}
    units = {column: titles.read_unit(unit) for column, unit in given.items()}
    default = units.pop("", None)
    if default and default.quantity not in titles.POWER_OR_ENERGY:
        raise ValueError(f"say which column is in {given['']}, as in --unit 'COLUMN={given['']}'")
    return default, units
