"""Checking of a model's params dict against the parameters it declares."""

import math
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any

import numpy as np

# NILMbench hands these to every model.
IGNORED = ("mains_mean", "mains_std", "device")
ALIASES = {"save-model-path": "save_model_path", "pretrained-model-path": "pretrained_model_path"}


@dataclass(frozen=True)
class Param:
    default: Any
    expected: str  # completes "must be ..."
    accepts: Callable[[Any], bool]
    choices: tuple[str, ...] = ()  # to suggest from, when a string is refused


def is_whole(value: Any, least: float = -math.inf) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def choice(default: str, *others: str) -> Param:
    choices = (default, *others)
    expected = "one of " + ", ".join(map(repr, choices))
    return Param(default, expected, lambda v: isinstance(v, str) and v in choices, choices)


def whole(default: int | None, least: int = 1) -> Param:
    return Param(default, f"a whole number of at least {least}", lambda v: is_whole(v, least))


def positive(default: float) -> Param:
    return Param(default, "a number above 0", lambda v: is_number(v) and v > 0)


def flag(default: bool) -> Param:
    return Param(default, "True or False", lambda v: isinstance(v, bool | np.bool_))


def folder() -> Param:
    return Param(None, "a folder's path", lambda v: isinstance(v, str | os.PathLike))


def did_you_mean(word: Any, known: Iterable[Any]) -> str:
    """A sentence that names the known word nearest to `word`."""
    by_spelling = {str(name).lower(): name for name in known}
    nearest = get_close_matches(str(word).lower(), by_spelling, n=1, cutoff=0)
    return f" Did you mean {by_spelling[nearest[0]]!r}?" if nearest else ""


def read_params(given: Any, declared: Mapping[str, Param], owner: str) -> dict[str, Any]:
    """Every declared parameter's value. An unknown key or a bad value raises ValueError."""
    if not isinstance(given, Mapping):
        raise ValueError(f"{owner} takes one dict of parameters, not {given!r}.")
    values = {name: param.default for name, param in declared.items()}
    for key, value in given.items():
        name: str = ALIASES.get(key) or key
        if name in IGNORED:
            continue
        if name not in declared:
            raise ValueError(f"{owner} has no parameter {key!r}.{did_you_mean(key, declared)}")
        if name != key and name in given:
            raise ValueError(f"{owner} was given both {key!r} and {name!r}. Keep one.")
        param = declared[name]
        if not (value is None and param.default is None) and not param.accepts(value):
            hint = did_you_mean(value, param.choices) if isinstance(value, str) else ""
            raise ValueError(f"{owner}: {name!r} must be {param.expected}, not {value!r}.{hint}")
        values[name] = value.item() if isinstance(value, np.generic) else value
    return values


def check_appliances(param: str, named: Iterable[Any], appliances: list[Any]) -> None:
    """Refuse a by-appliance parameter that names an appliance absent from the training data."""
    for name in named:
        if name not in appliances:
            raise ValueError(
                f"{param!r} names {name!r}, which is not among the training appliances."
                + did_you_mean(name, appliances)
            )
