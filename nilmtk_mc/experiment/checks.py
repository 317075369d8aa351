"""Mistakes in an experiment dict, found before any time is spent on training."""

import inspect
import logging
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import nilmtk.api
from nilmtk import DataSet, TimeFrame

from nilmtk_crf.host.dataset import open_dataset
from nilmtk_crf.host.params import did_you_mean, is_whole
from nilmtk_mc.datasets import lookup
from nilmtk_mc.datasets.names import MAINS_TYPES, usual_name
from nilmtk_mc.errors import about

log = logging.getLogger(__name__)

REQUIRED = ("appliances", "methods", "sample_rate", "train", "test")
OPTIONAL = ("power", "artificial_aggregate", "chunk_size", "display_predictions", "DROP_ALL_NANS")
DEFAULT_METRICS = ("mae", "f1", "sae")


def check_experiment(experiment: Mapping[str, Any]) -> dict[str, Any]:
    """Check files, buildings, appliances, power types, windows and metrics.

    Raises ValueError or OSError for the first mistake. Returns a copy in which the power types,
    the metrics and open ends of windows are filled in where they were left out.
    """
    experiment = check_layout(experiment)
    available: dict[str, dict[str, set[str]]] = {"mains": {}, "appliance": {}}
    trained_on: dict[tuple[Path, int], list[TimeFrame]] = {}
    for stage in ("train", "test"):
        for name, source in experiment[stage]["datasets"].items():
            with open_dataset(source["path"]) as dataset:
                for building, times in source["buildings"].items():
                    where = f"{stage} data {name}, building {building}"
                    with about(where):
                        meters = _meters(dataset, building, experiment["appliances"])
                        span = _shared_span(dataset, meters, times)
                    for position, (what, meter) in enumerate(meters):
                        role = "appliance" if position else "mains"
                        available[role][f"{what} of {where}"] = lookup.power_types(meter)
                    spans = trained_on.setdefault((Path(source["path"]).resolve(), building), [])
                    if stage == "train":
                        spans.append(span)
                    elif any(not span.intersection(other).empty for other in spans):
                        log.warning("%s overlaps the training window, so scores flatter", where)
    experiment["power"] = {
        role: [_power_type(role, experiment["power"].get(role), meters)]
        for role, meters in available.items()
    }
    return experiment


def check_layout(experiment: Any) -> dict[str, Any]:
    """The checks that need no data; returns a copy."""
    checked = section(experiment, "an experiment", REQUIRED, OPTIONAL)
    for key in {"sample_rate", "chunk_size"} & checked.keys():
        if not is_whole(checked[key], 1) and (key == "sample_rate" or checked[key] is not None):
            raise ValueError(f"{key} must be a whole number above 0, not {checked[key]!r}")
    checked["power"] = section(checked.get("power") or {}, "power", (), ("mains", "appliance"))
    checked["appliances"] = _names(checked["appliances"], "appliances")
    checked["methods"] = _filled(checked["methods"], "methods")
    checked["train"] = _stage(checked["train"], "train", ())
    checked["test"] = test = _stage(checked["test"], "test", ("metrics",))
    test["metrics"] = _names(test.get("metrics", DEFAULT_METRICS), "metrics")
    known = [
        name
        for name, value in vars(nilmtk.api).items()
        if inspect.isfunction(value) and not value.__module__.startswith(("sklearn", "IPython"))
    ]
    for metric in test["metrics"]:
        if metric not in known:
            raise ValueError(f"there is no metric {metric!r}; there are {', '.join(known)}")
    return checked


def section(
    value: Any, what: str, required: Collection[str] = (), optional: Collection[str] = ()
) -> dict[Any, Any]:
    """A copy of a mapping that has the required keys and, if any are listed, no others."""
    if not isinstance(value, Mapping):
        raise ValueError(f"{what} must be a mapping of names to values, not {value!r:.60}")
    allowed = [*required, *optional]
    for key in value:
        if allowed and key not in allowed:
            raise ValueError(f"{what} has no setting {key!r}.{did_you_mean(key, allowed)}")
    for key in required:
        if key not in value:
            raise ValueError(f"{what} needs {key!r}")
    return dict(value)


def _filled(value: Any, what: str) -> dict[Any, Any]:
    if not value:
        raise ValueError(f"{what} is empty")
    return section(value, what)


def _names(value: Any, what: str) -> list[str]:
    if not isinstance(value, list | tuple) or not value:
        raise ValueError(f"{what} must be a list of names, not {value!r}")
    # Metrics know an appliance's threshold only by its usual name.
    names = [usual_name(tuple(name) if isinstance(name, list) else name) for name in value]
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f"{what} has {name!r} twice")
    return names


def _stage(value: Any, what: str, optional: Collection[str]) -> dict[str, Any]:
    stage = section(value, what, ["datasets"], optional)
    stage["datasets"] = _filled(stage["datasets"], f"{what}'s datasets")
    for name, source in stage["datasets"].items():
        where = f"{what} data {name}"
        source = stage["datasets"][name] = section(source, where, ["path", "buildings"])
        if not source["path"]:
            raise ValueError(f"{where} has an empty 'path'")
        source["path"] = str(source["path"])
        source["buildings"] = {
            int(number) if str(number).isdigit() else number: {"start_time": None, "end_time": None}
            | section(times or {}, f"{where}, building {number}", (), ["start_time", "end_time"])
            for number, times in _filled(source["buildings"], f"{where}: buildings").items()
        }
    return stage


def _meters(dataset: DataSet, building: Any, names: list[str]) -> list[tuple[str, lookup.Meter]]:
    """Mains, then each appliance."""
    elec = lookup.find_building(dataset, building)
    mains = lookup.find_mains(elec)
    return [("mains", mains), *lookup.find_meters(elec, names).items()]


def _shared_span(
    dataset: DataSet, meters: list[tuple[str, lookup.Meter]], times: dict[str, Any]
) -> TimeFrame:
    span = lookup.window(times["start_time"], times["end_time"], dataset.metadata["timezone"])
    spans = [
        (what, lookup.readings_within(part, span, what))
        for what, meter in meters
        for part in lookup.parts(meter)
    ]
    early, ending = min(spans, key=lambda pair: pair[1].end)
    late, starting = max(spans, key=lambda pair: pair[1].start)
    if ending.end <= starting.start:
        raise ValueError(f"{early} ends at {ending.end}, before {late} starts at {starting.start}")
    return TimeFrame(starting.start, ending.end)


def _power_type(role: str, asked: Any, available: dict[str, set[str]]) -> str:
    asked = [asked] if isinstance(asked, str) else asked
    if asked is not None and (not isinstance(asked, list | tuple) or len(asked) != 1):
        # Given two, API trains on whichever comes first in a set and tests on both.
        raise ValueError(f"power: give one type for {role}, not {asked!r}")
    for kind in asked or MAINS_TYPES:
        lacking = [meter for meter, types in available.items() if str(kind) not in types]
        if not lacking:
            return kind
    has = " and ".join(sorted(available[lacking[0]]))
    others = "" if asked else ", and API needs one type that all the meters have"
    raise ValueError(f"{lacking[0]} has {has} power, not {kind}{others}")
