"""Telling from names which published home a recording is, such as "UK-DALE 1"."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from nilmtk import DataSet

from nilmtk_crf.neural import PRETRAINED, folder_of
from nilmtk_mc.loading import load_model
from nilmtk_mc.shipped.model import homes_seen_by

SEPARATOR = r"[\s_-]*"
HOUSE = rf"(?:house|home|building){SEPARATOR}"
NUMBER = r"0*(\d{1,3})(?![\d]|[\s_-]?(?:s|min|hz)(?![a-z]))"  # neither a year nor a period


def data_set_in(names: Sequence[str], data_sets: Collection[str]) -> str | None:
    """The first of the data sets that one of the names mentions."""
    found = (own for name in names for own in data_sets if re.search(_spelling(own), name.lower()))
    return next(found, None)


def home_in(names: Sequence[str], data_sets: Collection[str]) -> str | None:
    """Such as "UK-DALE 5" for "ukdale_house5_60s", if the names give a data set and a number."""
    if (data_set := data_set_in(names, data_sets)) is None:
        return None
    pattern = f"(?:{_spelling(data_set)}{SEPARATOR}|{HOUSE}){NUMBER}"
    numbers = (found[1] for name in names if (found := re.search(pattern, name.lower())))
    return next((f"{data_set} {number}" for number in numbers), None)


def home_of_building(
    dataset: DataSet, number: int, names: Sequence[str], data_sets: Collection[str]
) -> str | None:
    """`names` are what else the file goes by, such as its path's stem."""
    names = [str(dataset.metadata.get("name", "")), *names]
    if (data_set := data_set_in(names, data_sets)) is None:
        return None
    # NILMTK numbers REFIT's and IDEAL's homes anew, and a converted CSV is always building 1.
    original = str(dataset.buildings[number].metadata.get("original_name", ""))
    is_alone = list(dataset.buildings) == [1]
    named = home_in([original, data_set, *names * is_alone], [data_set])
    return named or f"{data_set} {number}"


def homes_behind(model: Any) -> list[str]:
    """The homes that a model has seen, or will inherit from the models that it starts from."""
    if seen := homes_seen_by(model):
        return seen
    # A loaded model has no more need of the folder that it started from, which may be gone.
    starts = [
        own for own in _starts(model.params) if own == PRETRAINED or not model.load_model_path
    ]
    return [home for start in starts for home in homes_seen_by(load_model(folder_of(start)))]


def _starts(params: Mapping[Any, Any]) -> list[Any]:
    """Every `start_from`, those of sub-models included."""
    nested = [
        start for own in params.values() if isinstance(own, Mapping) for start in _starts(own)
    ]
    return nested + ([params["start_from"]] if params.get("start_from") else [])


def _spelling(data_set: str) -> str:
    letters = SEPARATOR.join(map(re.escape, re.findall(r"[a-z0-9]+", data_set.lower())))
    return rf"(?<![a-z]){letters}(?=house|home|building|[^a-z]|$)"
