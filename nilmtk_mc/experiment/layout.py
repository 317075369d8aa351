"""The shape of an experiment dict: the checks that need no data."""

import inspect
from collections.abc import Callable, Collection, Mapping
from typing import Any

import nilmtk.api

from nilmtk_crf.host.params import did_you_mean, is_whole
from nilmtk_mc.datasets.names import usual_name

REQUIRED = ("appliances", "methods", "sample_rate", "train", "test")
OPTIONAL = ("power", "artificial_aggregate", "chunk_size", "display_predictions", "DROP_ALL_NANS")
DEFAULT_METRICS = ("mae", "f1", "sae")
WHOLE_RECORDING = {"start_time": None, "end_time": None}


def check_layout(experiment: Any) -> dict[str, Any]:
    """A copy with the metrics and the open ends of windows filled in."""
    checked = section(experiment, "an experiment", REQUIRED, OPTIONAL)
    _check_count(checked["sample_rate"], "sample_rate")
    if checked.get("chunk_size") is not None:
        _check_count(checked["chunk_size"], "chunk_size")
    checked["power"] = section(checked.get("power") or {}, "power", (), ("mains", "appliance"))
    checked["appliances"] = _appliances(checked["appliances"])
    checked["methods"] = _filled(checked["methods"], "methods")
    checked["train"] = _stage(checked["train"], "train", ())
    checked["test"] = test = _stage(checked["test"], "test", ("metrics",))
    test["metrics"] = _metrics(test.get("metrics", DEFAULT_METRICS))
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


def _check_count(value: Any, what: str) -> None:
    if not is_whole(value, 1):
        raise ValueError(f"{what} must be a whole number above 0, not {value!r}")


def _filled(value: Any, what: str) -> dict[Any, Any]:
    if not value:
        raise ValueError(f"{what} is empty")
    return section(value, what)


def _distinct(value: Any, what: str, spell: Callable[[Any], str] = str) -> list[str]:
    if not isinstance(value, list | tuple) or not value:
        raise ValueError(f"{what} must be a list of names, not {value!r}")
    names = [spell(name) for name in value]
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f"{what} has {name!r} twice")
    return names


def _appliances(value: Any) -> list[str]:
    # Metrics know an appliance's threshold only by its usual name. YAML has lists for tuples.
    return _distinct(
        value, "appliances", lambda name: usual_name(tuple(name) if type(name) is list else name)
    )


def _metrics(value: Any) -> list[str]:
    # API takes any function among its globals, its own imports included.
    known = [
        name
        for name, found in vars(nilmtk.api).items()
        if inspect.isfunction(found) and not found.__module__.startswith(("sklearn", "IPython"))
    ]
    metrics = _distinct(value, "metrics")
    for metric in metrics:
        if metric not in known:
            raise ValueError(f"there is no metric {metric!r}; there are {', '.join(known)}")
    return metrics


def _stage(value: Any, what: str, optional: Collection[str]) -> dict[str, Any]:
    stage = section(value, what, ["datasets"], optional)
    stage["datasets"] = {
        name: _dataset(source, f"{what} data {name}")
        for name, source in _filled(stage["datasets"], f"{what}'s datasets").items()
    }
    return stage


def _dataset(value: Any, what: str) -> dict[str, Any]:
    source = section(value, what, ["path", "buildings"])
    if not source["path"]:
        raise ValueError(f"{what} has an empty 'path'")
    buildings = {}
    for number, times in _filled(source["buildings"], f"{what}: buildings").items():
        window = section(times or {}, f"{what}, building {number}", (), WHOLE_RECORDING)
        buildings[int(number) if str(number).isdigit() else number] = WHOLE_RECORDING | window
    return {"path": str(source["path"]), "buildings": buildings}
