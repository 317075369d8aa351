"""The keys of an experiment dict, and the checks of their values that need no data."""

import inspect
import os
from collections.abc import Mapping
from typing import Annotated, Any, Self

import nilmtk.api
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    ValidationError,
    model_validator,
)

from nilmtk_crf.support.params import did_you_mean, is_number, is_whole
from nilmtk_mc.datasets.names import MAINS_TYPES, usual_name

MOST_REPEATS = 1000  # seeds, or folds


def _count(value: Any) -> int:
    if not is_whole(value, 1):
        raise ValueError(f"must be a whole number above 0, not {value!r}")
    return int(value)


def _folds(value: Any) -> Any:
    if value != "buildings" and not (is_whole(value, 2) and value <= MOST_REPEATS):
        expected = f"'buildings' or a number of blocks of time from 2 to {MOST_REPEATS}"
        raise ValueError(f"must be {expected}, not {value!r}")
    return value


def _watts(value: Any) -> float:
    if not is_number(value) or value <= 0:
        raise ValueError(f"must be above 0 W, not {value!r}")
    return float(value)


def _distinct(names: list[str]) -> list[str]:
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f"has {name!r} twice")
    return names


def _appliance(name: Any) -> str:
    # Metrics know an appliance's threshold only by its usual name. YAML has lists for tuples.
    return usual_name(tuple(name) if isinstance(name, list) else name)


def _metric(name: str) -> str:
    # API takes any function among its globals, its own imports included.
    known = [
        own
        for own, found in vars(nilmtk.api).items()
        if inspect.isfunction(found) and not found.__module__.startswith(("sklearn", "IPython"))
    ]
    if name not in known:
        raise ValueError(f"has no metric {name!r}; there are {', '.join(known)}")
    return name


def _power_types(kinds: Any) -> Any:
    return [kinds] if isinstance(kinds, str) else kinds or MAINS_TYPES


def _path(path: Any) -> Any:
    return os.fspath(path) if isinstance(path, os.PathLike) else path


Count = Annotated[int, BeforeValidator(_count)]
Appliance = Annotated[str, BeforeValidator(_appliance)]
Metric = Annotated[str, AfterValidator(_metric)]
PowerTypes = Annotated[list[str], BeforeValidator(_power_types)]
FILLED = Field(min_length=1)


class Section(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _only_known_keys(cls, given: Any) -> Any:
        """A section that YAML leaves blank is empty."""
        if given is None:
            return {}
        if not isinstance(given, Mapping):
            raise ValueError(f"must be a mapping of names to values, not {given!r:.60}")
        for key in given:
            if key not in cls.model_fields:
                raise ValueError(f"has no setting {key!r}.{did_you_mean(key, cls.model_fields)}")
        return given


class Times(Section):
    start_time: Any = None
    end_time: Any = None


class Source(Section):
    path: Annotated[str, FILLED, BeforeValidator(_path)]
    buildings: Annotated[dict[int, Times], FILLED]


class Train(Section):
    datasets: Annotated[dict[Any, Source], FILLED]


class Test(Section):
    datasets: dict[Any, Source] = {}
    metrics: Annotated[list[Metric], FILLED, AfterValidator(_distinct)] = ["mae", "f1", "sae"]


class Power(Section):
    mains: PowerTypes = list(MAINS_TYPES)
    appliance: PowerTypes = list(MAINS_TYPES)


class Experiment(Section):
    appliances: Annotated[list[Appliance], FILLED, AfterValidator(_distinct)]
    methods: Annotated[dict[Any, Any], FILLED]
    sample_rate: Count
    train: Train
    test: Test = Test()
    seeds: Annotated[Count, Field(le=MOST_REPEATS)] | None = None
    folds: Annotated[str | int, BeforeValidator(_folds)] | None = None
    on_watts: dict[Appliance, Annotated[float, BeforeValidator(_watts)]] = {}
    power: Power = Power()
    artificial_aggregate: bool = False
    chunk_size: Count | None = None
    display_predictions: bool = False
    DROP_ALL_NANS: bool = True
    site_only: bool = False
    # NILMTK's tutorials have these two, although its API reads neither.
    pre_trained: bool = False
    chunksize: Count | None = None

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.folds and self.test.datasets:
            raise ValueError("cuts its folds from 'train', so 'test' may hold only 'metrics'")
        if not self.folds and not self.test.datasets:
            raise ValueError("needs 'test' with its 'datasets', or else 'folds'")
        for name in self.on_watts:
            if name not in self.appliances:
                hint = did_you_mean(name, self.appliances)
                raise ValueError(f"has 'on_watts' for {name!r}, which is no appliance of it.{hint}")
        return self


def checked(experiment: Any) -> dict[str, Any]:
    """A copy with the defaults filled in. The first mistake is a ValueError of one line."""
    if experiment is None:
        raise ValueError("the experiment must be a mapping of names to values, but it is empty")
    try:
        valid = Experiment.model_validate(experiment)
    except ValidationError as error:
        raise ValueError(_in_words(error.errors()[0])) from None
    return valid.model_dump(exclude={"methods"}) | {"methods": valid.methods}


def _in_words(mistake: Mapping[str, Any]) -> str:
    keys = [key for key in mistake["loc"] if key != "[key]"]
    match mistake["type"]:
        case "missing":
            problem = f"needs {keys.pop()!r}"
        case "value_error":
            problem = str(mistake["ctx"]["error"])
        case "too_short" | "string_too_short":
            problem = "is empty"
        case _:
            problem = f"{mistake['msg'].removeprefix('Input ')}, not {mistake['input']!r:.60}"
    return f"{'.'.join(map(str, keys)) or 'the experiment'} {problem}"
