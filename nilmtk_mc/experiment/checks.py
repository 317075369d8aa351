"""Mistakes in an experiment that its data shows, found before any time is spent on training."""

import logging
from collections.abc import Iterator, Mapping
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from nilmtk import TimeFrame

from nilmtk_crf.host.dataset import open_dataset
from nilmtk_crf.host.metrics import on_threshold
from nilmtk_mc.datasets import lookup
from nilmtk_mc.datasets.names import MAINS, MAINS_TYPES, squash, type_and_instance, usual_name
from nilmtk_mc.errors import about
from nilmtk_mc.experiment.layout import check_layout

log = logging.getLogger(__name__)

THRESHOLD_METRICS = {"f1", "state_accuracy"}


class Use(NamedTuple):
    """One building's part in training or testing."""

    title: str
    building: tuple[Path, int]
    span: TimeFrame  # in which all the meters have readings
    open_ended: bool  # whether the experiment left out the start or the end
    power_types: dict[str, dict[str, set[str]]]  # by "mains" or "appliance", then by meter


def check_experiment(experiment: Mapping[str, Any]) -> dict[str, Any]:
    """Check files, buildings, appliances, power types, windows and metrics.

    Raises ValueError or OSError for the first mistake. Returns a copy in which the power types,
    the metrics and open ends of windows are filled in where they were left out.
    """
    experiment = check_layout(experiment)
    _check_pretrained(experiment["methods"], experiment["appliances"])
    train, test = (list(_uses(experiment, stage)) for stage in ("train", "test"))
    for role in ("mains", "appliance"):
        available = {m: types for use in train + test for m, types in use.power_types[role].items()}
        experiment["power"][role] = _power_types(role, experiment["power"].get(role), available)
    if experiment.get("artificial_aggregate") and len(experiment["power"]["appliance"]) > 1:
        raise ValueError("artificial_aggregate cannot add up appliances of different power types")
    for trained, tested in product(train, test):
        _check_apart(trained, tested)
    return experiment


def _check_pretrained(methods: Mapping[Any, Any], appliances: list[str]) -> None:
    for label, model in methods.items():
        if getattr(model, "load_model_path", None):
            known = list(getattr(model, "appliances_", appliances))
            if set(known) != set(appliances):
                raise ValueError(f"method {label} was trained on {known}, not on {appliances}")


def _uses(experiment: Mapping[str, Any], stage: str) -> Iterator[Use]:
    for name, source in experiment[stage]["datasets"].items():
        with open_dataset(source["path"]) as dataset:
            for number, times in source["buildings"].items():
                title = f"{stage} data {name}, building {number}"
                start, end = times["start_time"], times["end_time"]
                with about(title):
                    elec = lookup.find_building(dataset, number)
                    mains = {MAINS: lookup.find_mains(elec)}
                    appliances = lookup.find_meters(elec, experiment["appliances"])
                    if THRESHOLD_METRICS.intersection(experiment["test"]["metrics"]):
                        _check_thresholds(appliances)
                    window = lookup.window(start, end, dataset.metadata["timezone"])
                    span = _shared_span(mains | appliances, window)
                types = {
                    role: {
                        f"{what} of {title}": lookup.power_types(m) for what, m in meters.items()
                    }
                    for role, meters in [("mains", mains), ("appliance", appliances)]
                }
                building = Path(source["path"]).resolve(), number
                yield Use(title, building, span, start is None or end is None, types)


def _check_thresholds(meters: dict[str, lookup.Meter]) -> None:
    """Metrics see only a name, so a raw one such as FGE would give a fridge another score."""
    for name, meter in meters.items():
        for item in meter.appliances:
            usual, raw = usual_name(item.identifier), str(item.metadata.get("original_name"))
            is_raw = type_and_instance(name)[0] == "unknown" and squash(raw) == squash(name)
            if is_raw and on_threshold(usual) != on_threshold(name):
                raise ValueError(f"call {name!r} {usual!r}, so that F1 knows when it is on")


def _shared_span(meters: dict[str, lookup.Meter], window: TimeFrame) -> TimeFrame:
    spans = [
        (what, lookup.readings_within(part, window, what))
        for what, meter in meters.items()
        for part in lookup.parts(meter)
    ]
    early, ending = min(spans, key=lambda pair: pair[1].end)
    late, starting = max(spans, key=lambda pair: pair[1].start)
    if ending.end <= starting.start:
        raise ValueError(f"{early} ends at {ending.end}, before {late} starts at {starting.start}")
    return TimeFrame(starting.start, ending.end)


def _check_apart(trained: Use, tested: Use) -> None:
    """Testing on training data takes both windows written out; it never follows from a default."""
    if trained.building != tested.building or trained.span.intersection(tested.span).empty:
        return
    overlap = f"{tested.title} overlaps the training window"
    if trained.open_ended or tested.open_ended:
        raise ValueError(f"{overlap}; give both windows a start_time and an end_time")
    log.warning("%s, so its scores are too good", overlap)


def _power_types(role: str, asked: Any, available: dict[str, set[str]]) -> list[str]:
    """What API must ask for to get one column from each meter.

    From a meter that has two of the types, it would train on either and test on both.
    """
    kinds = [str(kind) for kind in asked] if isinstance(asked, list | tuple) else [str(asked)]
    kinds = kinds if asked else list(MAINS_TYPES)
    for meter, types in available.items():
        if types.isdisjoint(kinds):
            has = " and ".join(sorted(types)) or "no"
            raise ValueError(f"{meter} has {has} power, not {' or '.join(kinds)}")
    for kind in kinds:
        if all(kind in types for types in available.values()):
            return [kind]
    for meter, types in available.items():
        if len(types.intersection(kinds)) > 1:
            raise ValueError(
                f"power: the {role} meters share no type, and API cannot choose one for {meter}"
            )
    return kinds
