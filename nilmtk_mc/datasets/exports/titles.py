"""What the title of a column or a sensor says: its unit, and what it is a meter of."""

import re
import unicodedata
from dataclasses import dataclass
from typing import NamedTuple

from nilmtk_mc.datasets.exports import vocabulary as known
from nilmtk_mc.datasets.names import squash, type_and_instance

POWER_OR_ENERGY = ("active", "energy", "apparent")  # in the order in which they are preferred
UNIT = re.compile(r"(k|m|mega|)(?:(w|watts?|va|var)(h|hs|hrs?|(?<=w)s|min)?|(a|amps?|v|volts?))")
PREFIXES = {"": 1, "k": 1000, "m": 0.001, "mega": 1e6}  # MW is milliwatts, but MWh is not
HOURS = {"s": 1 / 3600, "min": 1 / 60}
QUANTITY_OF_UNIT = {"w": "active", "va": "apparent", "var": "reactive"}
OTHER_UNIT = re.compile(r"(?i)[%°$£€]|[(\[](?:deg\w*|m3|mj|\w*/m2|[hk]pa|ppm|dbm?|therms?)[)\]]")
OTHER_LETTER = re.compile(r"(?i)[(\[][cfpsl][)\]]")  # beside watts, (C) is a phase
RESPELLINGS = [
    (r"MWh", "megawh"),
    (r"(?<=[a-z]{2})(?=k(W|VA))|(?<=[a-z]{2})(?<! k)(?=[A-Z])", " "),  # ImportkWh, FwdWh
    (r"(?i)(?<![a-z])(k|m)(ilo|illi)?[ _]?(?=w(h|hs|atts?)?(?![a-z])|va)", r"\1"),
    (r"(?i)(?<![a-z])(k?w)(atts?)?[ _-]?hours?", r"\1h"),
    (r"(?i)wh/h(?![a-z])", "w"),
    (r"[(\[]J[)\]]", "(Ws)"),
    (r"(?i)per half.?hour", ""),
    (r"(?i)(?<![a-z])a/c", "ac"),
    (r"(?i)(?<![a-z])(off|mid|feed|to)[ _-](peak|in|grid)", r"\1\2"),
    # OBIS codes, which name the registers of a utility's meter.
    (r"(\d-\d:)?\b1\.[78]\.(\d)\b", r"import t\2"),
    (r"(\d-\d:)?\b2\.[78]\.(\d)\b", r"export t\2"),
    (r"port t0", "port"),
]
OWNER = re.compile(
    r"(?:(entity|device|appliance|meter|sensor|channel|circuit|register|series|statistic|friendly"
    r"|field|measurement|metric|topic|item)|(house|household|home|building|data|customer|lcl))?"
    r"(id|name)?"
)


class Unit(NamedTuple):
    quantity: str  # active, apparent or reactive power, energy, current, voltage or other
    scale: float | None  # to W, Wh, A or V; None if it is not known
    running: bool | None = None  # whether energy is a running total; None if it is not known


@dataclass(frozen=True)
class Title:
    text: str
    name: str  # as an appliance
    unit: Unit
    words: frozenset[str]  # without the unit and the part
    subject: tuple[str, ...]  # the words that say what is metered; none for the whole home
    part: tuple[str, ...]  # which phase, leg or tariff
    flow: str  # drawn, returned, generated or stored, if the title says so
    is_appliance: bool  # whether it names a type of appliance


def read_title(text: str) -> Title:
    spelled = unicodedata.normalize("NFKC", text)
    for pattern, replacement in RESPELLINGS:
        spelled = re.sub(pattern, replacement, spelled)
    words = re.findall(r"[^\W\d_]+(?:(?<=co)2)?|\d+", spelled.lower())
    written = _written_unit(words, spelled.lower())
    is_symbol = len([word for word in words if not word.isdigit()]) == 1
    if written:
        words.remove(written)
    name = _name(text, written)
    is_appliance = any(_is_type(" ".join(words[at : at + n])) for at in range(9) for n in (1, 2, 3))

    unit = read_unit(written) if written else Unit(_quantity(words, is_symbol), None)
    if not _is_type(name) and _is_other(set(words), spelled, unit, is_appliance):
        unit = Unit("other", None)
    subject, part = _subject_and_part(words, is_symbol and bool(written), is_appliance)
    flow = "" if _is_type(name) else _flow(set(words), subject, is_appliance)
    subject = () if set(subject) <= known.RETURNED_IF_ALONE else subject
    return Title(text, name, unit, frozenset(words) - set(part), subject, part, flow, is_appliance)


def read_unit(text: str) -> Unit:
    """Such as "kW", "Wh", or "kWh-total" and "kWh-interval", which settle the kind of energy."""
    symbol, _, kind = text.strip().replace("MWh", "megawh").lower().partition("-")
    if found := UNIT.fullmatch(symbol):
        prefix, power, hours, other = found.groups()
        quantity = "current" if other and other[0] == "a" else "voltage"
        if power:
            quantity = QUANTITY_OF_UNIT.get(power, "active")
        if hours:
            quantity = "energy" if quantity == "active" else "other"
        if not kind or (quantity == "energy" and kind in ("total", "interval")):
            scale = PREFIXES[prefix] * HOURS.get(hours, 1)
            return Unit(quantity, scale, kind == "total" if kind else None)
    raise ValueError(
        f"unit must be such as W, kW, Wh, kWh, kWh-total, kWh-interval, VA, A or V, not {text!r}"
    )


def is_unit(text: str) -> bool:
    return bool(UNIT.fullmatch(text.strip().lower()))


def is_end(text: str) -> bool:
    """Whether a column of times is the end of each interval."""
    return bool(read_title(text).words & known.END)


def promises_readings(text: str) -> bool:
    title = read_title(text)
    return is_plain_value(text) or bool(title.unit.scale or title.words & known.MAINS)


def is_plain_value(text: str) -> bool:
    """Whether a title says no more than "value" or "state"."""
    return set(re.findall("[a-z]+", text.lower()) or [""]) <= known.VALUES


def names_owner(text: str) -> str:
    """For a column that says whose reading a row is: "id" if it cannot be readings, or "maybe"."""
    found = OWNER.fullmatch(squash(text))
    return "" if not (found and found[0]) else "id" if found[3] else "maybe"


def names_home(text: str) -> bool:
    found = OWNER.fullmatch(squash(text))
    return bool(found and found[2])


def _is_type(name: str) -> bool:
    return type_and_instance(name)[0] != "unknown"


def _written_unit(words: list[str], spelled: str) -> str:
    units = [word for word in words if is_unit(word)]
    bracketed = [word for word in units if re.search(rf"[(\[]\s*{word}\s*[)\]]", spelled)]
    if clear := [word for word in bracketed + units[::-1] if word not in ("a", "v")]:
        return clear[0]
    # A bare A could be a phase, or part of a name as in "fridge A".
    others = {word for word in words if word not in units and not word.isdigit()}
    if "v" in units and others.isdisjoint(known.QUANTITIES["active"]):
        return "v"
    is_amperes = (bracketed or not others) and _quantity(words, False) == "active"
    return "a" if units and is_amperes and others.isdisjoint(known.QUANTITIES["active"]) else ""


def _quantity(words: list[str], is_symbol: bool) -> str:
    if is_symbol and words[0] in known.SYMBOLS:
        return known.SYMBOLS[words[0]]
    said = [quantity for quantity, names in known.QUANTITIES.items() if names & set(words)]
    if said == ["current"] and known.USE & set(words) - known.HOME:
        return "active"  # as in "current consumption"
    if "energy" in said and said[0] in ("reactive", "apparent"):
        return "other"
    return said[0] if said else "active"


def _is_other(words: set[str], spelled: str, unit: Unit, is_appliance: bool) -> bool:
    is_watts = unit.quantity == "active" and unit.scale is not None
    if words & known.NOT_ELECTRICITY and not (
        is_appliance or is_watts or words & known.ELECTRIC_USES
    ):
        return True
    if "peak" in words and unit.quantity != "energy" and (is_watts or "power" in words):
        return True
    if unit.scale is None and OTHER_LETTER.search(spelled):
        return True
    return bool(words & (known.NOT_POWER | known.EXTREMES) or OTHER_UNIT.search(spelled))


def _subject_and_part(
    words: list[str], is_symbol: bool, is_appliance: bool
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    marks = known.PART_MARKS | known.MAINS | known.DRAWN | known.RETURNED
    general = known.WHOLE | known.FILLERS | marks | known.TARIFFS | set(known.SYMBOLS)
    general = general.union(*known.QUANTITIES.values())
    subject = [word for word in words if word not in general and not is_unit(word)]
    # "L1" and "Import 2" are parts of mains, whereas "Power 1" may be any circuit.
    numbers = {*"1234"} if is_symbol or marks & set(words) else set()
    subject = [word for word in subject if word not in numbers]
    is_lettered = set(subject) - known.RETURNED_IF_ALONE <= {*"bc"} or "channel" in words
    letters = {*"abc"} if is_lettered or marks & set(words) else set()
    subject = [word for word in subject if word not in letters]
    if known.MAINS & set(words) and not is_appliance:
        subject = []
    part = [word for word in words if word in numbers | letters | known.TARIFFS]
    return tuple(subject), tuple(part)


def _flow(words: set[str], subject: tuple[str, ...], is_appliance: bool) -> str:
    if words & known.GENERATED:
        return "generated"
    if words & known.STORED and not is_appliance:
        return "stored"
    if words & known.RETURNED or (subject and set(subject) <= known.RETURNED_IF_ALONE):
        return "returned"
    return "drawn" if words & known.DRAWN else ""


def _name(text: str, unit: str) -> str:
    """The title without its unit; or the type of appliance, if the rest is a logger's wrapping."""
    name = unicodedata.normalize("NFKC", text).strip()
    if unit:
        spaced = " ?".join(unit)
        ending = rf"(?i)(\s*[(\[]\s*{spaced}\s*[)\]]|[\s_/]+(in\s)?{spaced})$"
        name = re.sub(ending, "", name) or name
    name = re.sub(r"(?i)^sensor\.", "", name)
    bare = re.sub(r"(?i)([\s_.-]+(active|current|power|energy|consumption|usage))+$", "", name)
    return next(filter(_is_type, [name, bare, re.split("[-:.]", bare)[-1].strip()]), name)
