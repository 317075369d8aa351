"""Which sensors add up to mains, which tell more about it, and which may be appliances."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from nilmtk_mc.datasets.exports import vocabulary as known
from nilmtk_mc.datasets.exports.options import Options
from nilmtk_mc.datasets.exports.sensors import Sensor
from nilmtk_mc.datasets.exports.titles import POWER_OR_ENERGY, Title
from nilmtk_mc.datasets.names import MAINS_SIGNALS, squash

MOST_LISTED = 12
LATER_PARTS = {*"234bc"}


@dataclass
class Roles:
    drawn: list[Sensor]  # mains is their sum,
    returned: list[Sensor]  # less the sum of these
    others: dict[str, Sensor] = field(default_factory=dict)  # by their name in the result
    left_out: dict[Sensor, str] = field(default_factory=dict)  # with the reason


def assign_roles(sensors: list[Sensor], options: Options) -> Roles:
    texts = Counter(sensor.title.text for sensor in sensors if _quantity(sensor) != "other")
    if twice := [text for text, count in texts.items() if count > 1]:
        raise ValueError(f"two columns are called {twice[0]!r}")
    filled = [sensor for sensor in sensors if sensor.has_readings]
    roles = _find_mains(filled, sensors, options)
    mains = roles.drawn + roles.returned
    subjects = {(), *(sensor.title.subject for sensor in mains)}
    rest = [sensor for sensor in sensors if sensor not in mains]
    named: dict[Sensor, str] = {}
    for sensor in sorted(rest, key=_preference):
        title, quantity = sensor.title, _quantity(sensor)
        signal = f"mains {quantity}"
        if sensor not in filled:
            roles.left_out[sensor] = "no readings"
        elif title.flow in ("generated", "stored", "returned"):
            advice = "; to subtract it, use --returned" if title.flow == "returned" else ""
            roles.left_out[sensor] = f"energy that is {title.flow}{advice if options.mains else ''}"
        elif title.subject in subjects and signal in MAINS_SIGNALS and not title.part:
            if signal in named.values() or quantity == _quantity(roles.drawn[0]):
                roles.left_out[sensor] = "another measure of mains"
            else:
                named[sensor] = signal
        elif quantity not in POWER_OR_ENERGY:
            roles.left_out[sensor] = "not a mean power or an energy"
        elif title.subject in subjects:
            roles.left_out[sensor] = "another measure of mains"
        elif any(_is_better_measure(other.title, title) for other in named):
            roles.left_out[sensor] = "another measure of an appliance"
        else:
            named[sensor] = title.text if title.name in named.values() else title.name
    roles.others = {named[sensor]: sensor for sensor in rest if sensor in named}
    return roles


def find_sensor(sensors: Sequence[Sensor], name: str) -> Sensor:
    """The sensor that a user means, with or without its unit and in any letter case."""
    spellings: list[Callable[[Title], bool]] = [
        lambda title: title.text == name,
        lambda title: squash(title.text) == squash(name),
        lambda title: squash(title.name) == squash(name.lower().removeprefix("sensor.")),
        lambda title: squash(title.text).startswith(squash(name) + "("),
    ]
    for matches in spellings:
        if found := [sensor for sensor in sensors if matches(sensor.title)]:
            return min(found, key=_preference)
    raise ValueError(f"there is no column {name!r}; the file has {listed(sensors)}")


def listed(sensors: Sequence[Sensor]) -> str:
    shown = ", ".join(repr(sensor.title.text) for sensor in sensors[:MOST_LISTED])
    return shown + (f" and {len(sensors) - MOST_LISTED} more" if sensors[MOST_LISTED:] else "")


def _quantity(sensor: Sensor) -> str:
    return sensor.title.unit.quantity


def _preference(sensor: Sensor) -> tuple[bool, int, bool]:
    order = [*POWER_OR_ENERGY, _quantity(sensor)]
    return _is_derived(sensor.title), order.index(_quantity(sensor)), not sensor.title.unit.scale


def _is_derived(title: Title) -> bool:
    """Beside an interval's energy, its mean power says no more, and "demand" may be its peak."""
    return title.unit.quantity == "active" and bool(title.words & {*known.MEANS, "demand"})


def _is_better_measure(kept: Title, title: Title) -> bool:
    """Such as "fridge_w" beside "fridge_kwh" or "fridge_a"."""
    same = (kept.subject, kept.part) == (title.subject, title.part)
    return same and kept.unit[:2] != title.unit[:2]


def _find_mains(filled: list[Sensor], sensors: list[Sensor], options: Options) -> Roles:
    drawn, returned = (
        [find_sensor(sensors, name) for name in dict.fromkeys(names)]
        for names in (options.mains, options.returned)
    )
    titled = [s for s in sensors if s.title.words & known.MAINS and _quantity(s) == "active"]
    if not filled or (titled and not drawn and not any(sensor in filled for sensor in titled)):
        raise ValueError(f"there are no readings in {listed(titled or sensors)}")
    metered = [sensor for sensor in filled if _quantity(sensor) in POWER_OR_ENERGY]
    for sensor in drawn + returned or ([] if metered else filled):
        if (quantity := _quantity(sensor)) not in POWER_OR_ENERGY:
            what = "something else" if quantity == "other" else quantity
            raise ValueError(
                f"{sensor.title.text!r} is not mains power or energy, but {what}; if that is "
                f"wrong, give its unit, as in --unit '{sensor.title.text}=W'"
            )
    if drawn:
        return Roles(drawn, returned)

    flowing = [sensor for sensor in metered if sensor.title.flow in ("", "drawn")]
    flowing = [sensor for sensor in flowing if sensor not in returned]
    # If all sensors are named after one thing, that is the meter.
    whole = [sensor for sensor in flowing if not sensor.title.subject]
    empty = [s for s in sensors if s not in filled and _quantity(s) in POWER_OR_ENERGY]
    subjects = {sensor.title.subject for sensor in flowing + empty}
    if not whole and len(subjects) == 1:
        whole = [s for s in flowing if len(sensors) == 1 or not s.title.is_appliance]
    whole = _prefer(whole, lambda title: title.unit.quantity != "apparent")
    whole = _prefer(whole, lambda title: bool(title.words & known.MAINS))
    whole = _prefer(whole, lambda title: bool(title.unit.scale or title.words - known.FILLERS))
    whole = _prefer(whole, lambda title: not _is_derived(title))
    whole = _prefer(whole, lambda title: title.unit.quantity == "active")
    # What the home uses is better to disaggregate than what is left of it after solar.
    is_gross = any(_is_from_grid(sensor.title) for sensor in whole) and len(flowing) < len(metered)
    if is_gross:
        whole = _prefer(whole, lambda t: bool(t.words & known.USE) and not _is_from_grid(t))
        whole = _prefer(whole, lambda title: "net" in title.words)
        is_gross = not _is_from_grid(whole[0].title)
    drawn = _parts_of_one(whole, whole + [s for s in metered if s not in whole])

    first = drawn[0].title
    is_net = "net" in first.words or any(
        s.rows["value"].between(-1e9, -1e-9).mean() > 0.01 for s in drawn
    )
    if not (returned or is_gross or is_net):
        back = [sensor for sensor in metered if _is_return_of(first, sensor.title)]
        back = _prefer(back, lambda title: title.unit.quantity == first.unit.quantity)
        returned = back and _parts_of_one(back, drawn + back)
    return Roles(drawn, returned)


def _is_return_of(drawn: Title, title: Title) -> bool:
    same_meter = {*title.subject} <= {*drawn.subject} <= {*title.subject, *title.part}
    return title.flow == "returned" and (same_meter or not title.subject)


def _is_from_grid(title: Title) -> bool:
    return title.flow == "drawn" or bool(title.words & known.GRID)


def _prefer(sensors: list[Sensor], test: Callable[[Title], bool]) -> list[Sensor]:
    return [sensor for sensor in sensors if test(sensor.title)] or sensors


def _parts_of_one(sensors: list[Sensor], choices: list[Sensor]) -> list[Sensor]:
    """The one sensor of the whole, or else those of its phases, legs or tariffs."""
    fewest = min((len(sensor.title.part) for sensor in sensors), default=0)
    sensors = [sensor for sensor in sensors if len(sensor.title.part) == fewest]
    parts = {sensor.title.part for sensor in sensors}
    are_alike = len({sensor.title.words for sensor in sensors}) == 1 and len(parts) == len(sensors)
    # Of the phases A and B, the first may have been taken for amperes.
    lacks_first = all(part and set(part) <= LATER_PARTS for part in parts) and (
        len(parts) > 1 or not all(sensor.title.unit.scale for sensor in sensors)
    )
    if not are_alike or lacks_first:
        raise ValueError(
            f"which of the columns {listed(choices)} is mains? Name it with --mains; repeat that "
            "for legs or tariffs to be added, and name what goes back to the grid with --returned"
        )
    return sensors
