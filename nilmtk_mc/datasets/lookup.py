"""Finding buildings, meters and readings in a NILMTK file, with errors that say what it has."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

import pandas as pd
from nilmtk import Appliance, DataSet, ElecMeter, MeterGroup, TimeFrame

from nilmtk_crf.host.dataset import local_time
from nilmtk_crf.host.meters import Meter, parts, stored_readings
from nilmtk_crf.support.quiet import quiet
from nilmtk_mc.datasets.names import (
    NoAppliance,
    label,
    no_appliance,
    squash,
    type_and_instance,
    usual_name,
)


class NoReadings(ValueError):
    """A user's mistake for mains, but only a missing plug for an appliance."""


def find_building(dataset: DataSet, number: Any) -> MeterGroup:
    if number not in dataset.buildings:
        raise ValueError(
            f"there is no building {number!r}; the file has {building_titles(dataset)}"
        )
    return dataset.buildings[number].elec


def building_titles(dataset: DataSet) -> str:
    return ", ".join(building_title(dataset, number) for number in sorted(dataset.buildings))


def building_title(dataset: DataSet, number: int) -> str:
    """The number, and the data set's own name for the building where that differs."""
    original = str(dataset.buildings[number].metadata.get("original_name", number))
    same = original.lower().removeprefix("house").lstrip("_") == str(number)
    return str(number) if same else f"{number} ({original})"


def find_mains(elec: MeterGroup) -> Meter:
    if (mains := elec.mains()) is None:
        raise ValueError("there is no mains meter")
    return mains


def find_meter(elec: MeterGroup, name: Hashable) -> Meter:
    """The meter of an appliance, by its type, its name in the raw data, a synonym or its number.

    NILMTK's own lookup takes synonyms as equals, and so fails on a fridge beside a freezer.
    """
    text, labels = label(name), _labels(elec)
    kind, instance = type_and_instance(text)
    instance = instance or 1
    tests = [
        lambda item: labels[item] == text,
        lambda item: kind != "unknown" and usual_name(item.identifier) == usual_name(text),
        lambda item: squash(label(tuple(item.identifier))) == squash(text),
        lambda item: squash(str(item.metadata.get("original_name"))) == squash(text),
        # NILMTK's description of AMPds says only here what most circuits are.
        lambda item: (
            item.identifier.type == "unknown" != kind
            and type_and_instance(item.metadata.get("description", ""))[0] == kind
            and instance == 1
        ),
        lambda item: (
            item.identifier.instance == instance
            and (squash(kind) in _synonyms(item) or squash(text) in _synonyms(item))
        ),
        # NILMTK's name for Dataport's clothes dryers.
        lambda item: kind == "tumble dryer" and tuple(item.identifier) == ("spin dryer", instance),
    ]
    for test in tests:
        meters = [meter for meter in sub_meters(elec) if any(map(test, meter.appliances))]
        if len(meters) == 1:
            return meters[0]
        if meters:
            options = [labels[a] for m in meters for a in m.appliances if test(a)]
            raise ValueError(f"{text!r} could be {' or '.join(map(repr, options))}")
    numbered = {str(meter.instance()): meter for meter in elec.submeters().meters}
    if text in numbered:
        return numbered[text]
    raise no_appliance(text, appliance_names(elec))


def find_plugs(elec: MeterGroup, names: Sequence[str]) -> tuple[dict[str, Meter], dict[str, str]]:
    """The meters of those appliances that a building has, and why it lacks each of the others."""
    plugs: dict[str, Meter] = {}
    absent = {}
    # A meter goes to its own name before a synonym: a freezer is not the fridge beside it.
    own_names = appliance_names(elec)
    for name in sorted(dict.fromkeys(names), key=lambda name: name not in own_names):
        try:
            meter = find_meter(elec, name)
        except NoAppliance as error:
            absent[name] = str(error)
            continue
        if twin := next((other for other in plugs if plugs[other] is meter), None):
            absent[name] = f"{twin!r} and {name!r} are the same meter"
        else:
            plugs[name] = meter
    return {name: plugs[name] for name in names if name in plugs}, absent


def appliance_names(elec: MeterGroup) -> list[str]:
    """One name for each sub-meter."""
    labels = _labels(elec)
    return [
        labels[max(meter.appliances, key=lambda a: bool(a.metadata.get("dominant_appliance")))]
        for meter in sub_meters(elec)
    ]


def power_types(meter: Meter) -> set[str]:
    return set.intersection(*(set(part.available_ac_types("power")) for part in parts(meter)))


def window(start: Any, end: Any, timezone: str | None) -> TimeFrame:
    """From `start` up to `end`, which are local times or None."""
    first, last = _local_time(start, timezone), _local_time(end, timezone)
    if first and last and first >= last:
        raise ValueError(f"the window starts at {start}, which is not before its end, {end}")
    return TimeFrame(first, last)


def readings_within(meter: ElecMeter, span: TimeFrame, what: str) -> pd.DataFrame:
    """What a meter recorded in a span. Fewer than two readings are an error."""
    hdf = meter.store.store
    with quiet():
        if meter.key not in hdf:
            raise NoReadings(f"{what} is described in the file but has no readings")
        try:
            is_table = hdf.get_storer(meter.key).is_table
        except TypeError:  # not pandas' at all
            is_table = False
        if not is_table or not isinstance(hdf.select(meter.key, stop=1).index, pd.DatetimeIndex):
            raise ValueError(f"{what} ({meter.key}) is not a pandas table with a time index")
        if len(readings := stored_readings(meter, span)) < 2:
            first, last = hdf.select(meter.key, stop=1), hdf.select(meter.key, start=-1)
            raise empty_window(what, span, first.index[0], last.index[0])
    return readings


def empty_window(what: str, span: TimeFrame, first: pd.Timestamp, last: pd.Timestamp) -> NoReadings:
    start, end = (f"{t:%Y-%m-%d %H:%M}" if t else None for t in (span.start, span.end))
    return NoReadings(
        f"{what} has no readings from {start or 'the start'} to {end or 'the end'}; "
        f"it runs from {first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M}"
    )


def _local_time(value: Any, timezone: str | None) -> pd.Timestamp | None:
    if value is None:
        return None
    try:
        time = pd.to_datetime(str(value), format="ISO8601")
    except ValueError:
        time = pd.NaT
    if time is pd.NaT:
        raise ValueError(f"{value!r} is not a time such as 2024-01-31 or 2024-01-31 18:00")
    return local_time(time, timezone)


def sub_meters(elec: MeterGroup) -> list[Meter]:
    """NILMTK hangs appliances that have no meter on mains, which is not their power."""
    return [
        meter
        for meter in elec.meters
        if meter.appliances and not any(part.is_site_meter() for part in parts(meter))
    ]


def _synonyms(item: Appliance) -> set[str]:
    described = item.appliance_types.get(item.identifier.type, {})
    return set(map(squash, described.get("synonyms", ())))


def _labels(elec: MeterGroup) -> dict[Appliance, str]:
    """An appliance of unknown type goes by its name in the raw data, if that means nothing else."""
    labels = {item: usual_name(item.identifier) for item in elec.appliances}
    originals = {item: str(item.metadata.get("original_name", "")) for item in labels}
    uses = Counter(originals.values())
    for item, original in originals.items():
        unknown = item.identifier.type == type_and_instance(original)[0] == "unknown"
        if unknown and original and uses[original] == 1:
            labels[item] = original
    return labels
