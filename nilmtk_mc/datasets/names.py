"""From the names that people give to columns to NILM Metadata's vocabulary."""

import re
from collections import Counter
from collections.abc import Collection, Hashable, Iterable
from functools import cache

from nilm_metadata import get_appliance_types

from nilmtk_crf.host.signals import LABELS
from nilmtk_mc.datasets.store import Measurement, Metadata

MAINS = "mains"
MAINS_TYPES = ("active", "apparent")
MAINS_SIGNALS: dict[str, Measurement] = {
    **{f"mains {name}": LABELS[name] for name in ("reactive", "apparent", "current")},
    "mains voltage": ("voltage", ""),
}
# NILM Metadata has "dishwasher" too, but a search for "dish washer" does not find it.
EVERYDAY_NAMES = {
    "dishwasher": "dish washer",
    "refrigerator": "fridge",
    "washer": "washing machine",
    "clotheswasher": "washing machine",
    "dryer": "tumble dryer",
    "clothesdryer": "tumble dryer",
    "lights": "light",
    "lighting": "light",
    "tv": "television",
}


class NoAppliance(ValueError):
    """A building lacks an appliance that was asked for."""


def squash(name: str) -> str:
    """A name without its case and word separators."""
    return re.sub(r"[\s_-]+", "", name).casefold()


def label(name: Hashable) -> str:
    """An appliance's name as text: "sockets 2" for NILMTK's ("sockets", 2)."""
    return " ".join(map(str, name)) if isinstance(name, tuple) else str(name)


def type_and_instance(name: str) -> tuple[str, int | None]:
    """("sockets", 2) for "Sockets_2"; the type is "unknown" outside NILM Metadata's list."""
    stem, number = re.findall(r"(?s)^(.*?)([1-9]\d*)?$", squash(name))[0]
    if stem not in _types():
        return "unknown", None
    return _types()[stem], int(number) if number else None


def usual_name(name: Hashable) -> str:
    """Such as "dish washer" for "Dishwasher_1"; a name that is no known type stays as it is."""
    kind, instance = type_and_instance(label(name))
    if kind == "unknown":
        return label(name)
    return kind if instance in (None, 1) else f"{kind} {instance}"


def usual_names(columns: Iterable[str]) -> dict[str, str]:
    """The name that each column has once its table is a NILMTK file."""
    return {
        column: column
        if kind["type"] == "unknown"
        else usual_name((kind["type"], kind["instance"]))
        for column, kind in describe_appliances(columns).items()
    }


def find_name(known: Collection[str], name: str) -> str:
    """Which of some usual names is meant, however `name` is spelled."""
    alike = [other for other in known if squash(other) == squash(usual_name(name))]
    if not alike:
        raise no_appliance(name, known)
    return name if name in alike else alike[0]


def no_appliance(name: str, known: Iterable[str]) -> NoAppliance:
    listed = ", ".join(map(repr, known)) or "none"
    return NoAppliance(f"there is no appliance {name!r}; the appliances are {listed}")


def describe_appliances(names: Iterable[str]) -> dict[str, Metadata]:
    """Give each name a type and an instance; a number in the name is kept as the instance."""
    parsed = {name: type_and_instance(name) for name in names}
    claims = Counter(parsed.values())
    taken = {pair for pair in claims if pair[1] is not None}
    described = {}
    for name, (kind, instance) in parsed.items():
        if instance is None:
            instance = next(n for n in range(1, len(parsed) + 1) if (kind, n) not in taken)
            taken.add((kind, instance))
        elif claims[kind, instance] > 1:
            raise ValueError(f"two columns are both {kind} {instance}; rename {name!r}")
        described[name] = {"type": kind, "instance": instance, "original_name": name}
    return described


@cache
def _types() -> dict[str, str]:
    return {squash(name): name for name in get_appliance_types()} | EVERYDAY_NAMES
