"""Declaring a model's parameters, and checking a user's dict against them."""

import math
import os
import textwrap
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, PlainValidator, ValidationError

# NILMbench hands these to every model.
IGNORED = ("mains_mean", "mains_std", "device")
ALIASES = {"save-model-path": "save_model_path", "pretrained-model-path": "pretrained_model_path"}
PLAIN_WORDS = {"a valid boolean": "True or False", "a valid integer": "a whole number"}


class Params(BaseModel):
    """A group of parameters. The docstring under each goes into `help()` and the manual."""

    model_config = ConfigDict(strict=True, allow_inf_nan=False, use_attribute_docstrings=True)


Groups = Sequence[type[Params]]


def is_whole(value: Any, least: float = -math.inf) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def must_be(expected: str, accepts: Callable[[Any], Any], names: Collection[str] = ()) -> Any:
    """A rule for `Annotated` that no type expresses. A refused string is compared with `names`."""

    def check(value: Any) -> Any:
        if accepts(value):
            return value
        hint = did_you_mean(value, names) if isinstance(value, str) else ""
        raise ValueError(f"must be {expected}, not {value!r}.{hint}")

    return PlainValidator(check)


def one_of(*names: str) -> Any:
    expected = "one of " + ", ".join(map(repr, names))
    return must_be(expected, lambda v: isinstance(v, str) and v in names, names)


Folder = Annotated[Any, must_be("a folder's path", lambda v: isinstance(v, str | os.PathLike))]


def did_you_mean(word: Any, known: Iterable[Any]) -> str:
    """A sentence that names the known word nearest to `word`."""
    by_spelling = {str(name).lower(): name for name in known}
    nearest = get_close_matches(str(word).lower(), by_spelling, n=1, cutoff=0)
    return f" Did you mean {by_spelling[nearest[0]]!r}?" if nearest else ""


def read_params(given: Mapping[str, Any], groups: Groups, owner: str) -> dict[str, Any]:
    """Every declared parameter's value. An unknown key or a bad value raises ValueError."""
    declared, values = [name for group in groups for name in group.model_fields], {}
    for key, value in given.items():
        name = ALIASES.get(key, key)
        if name not in declared and name not in IGNORED:
            raise ValueError(f"{owner} has no parameter {key!r}.{did_you_mean(key, declared)}")
        if name in values:
            raise ValueError(f"{owner} was given {name!r} in both its spellings. Keep one.")
        values[name] = value.item() if isinstance(value, np.generic) else value
    try:
        return {name: value for group in groups for name, value in group.model_validate(values)}
    except ValidationError as error:
        raise ValueError(f"{owner}: {_in_words(error.errors()[0])}") from None


def _in_words(mistake: Mapping[str, Any]) -> str:
    if mistake["type"] == "value_error":
        return f"{mistake['loc'][0]!r} {mistake['ctx']['error']}"
    expected = mistake["msg"].removeprefix("Input should be ")
    expected = PLAIN_WORDS.get(expected, expected)
    return f"{mistake['loc'][0]!r} must be {expected}, not {mistake['input']!r}."


def as_help(groups: Groups) -> str:
    """The parameters with their defaults and meanings, as the last part of a docstring."""
    wrap = textwrap.TextWrapper(96, " " * 8, " " * 8).fill
    return "".join(
        f"\n    {name} = {field.default!r}\n{wrap(field.description or '')}"
        for group in groups
        for name, field in group.model_fields.items()
    )


def check_appliances(param: str, named: Iterable[Any], appliances: list[Any]) -> None:
    """Refuse a by-appliance parameter that names an appliance absent from the training data."""
    for name in named:
        if name not in appliances:
            raise ValueError(
                f"{param!r} names {name!r}, which is not among the training appliances."
                + did_you_mean(name, appliances)
            )
