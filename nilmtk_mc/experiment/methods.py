"""Disaggregators by name, grids over their parameters, and a new one for each fold and seed."""

import logging
import math
import pkgutil
import re
from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from itertools import product
from typing import Any

from nilmtk.disaggregate import Hart85, Mean

from nilmtk_crf.base import ArrayDisaggregator
from nilmtk_crf.host.signals import LABELS
from nilmtk_crf.neural import PRETRAINED
from nilmtk_crf.support.params import did_you_mean, is_whole
from nilmtk_mc import submodels
from nilmtk_mc.disaggregator import MCNILM
from nilmtk_mc.shipped.model import pretrained
from nilmtk_mc.user_files.errors import about

log = logging.getLogger(__name__)

# NILMTK's Hart85 does not run alone, so it has no name here.
_CLASSES = {name: cls for name, (_, cls) in submodels.BUILT_IN.items() if cls is not Hart85}
_CLASSES |= {"mean": Mean, "mcnilm": MCNILM}
MODELS = {name: f"{cls.__module__}.{cls.__name__}" for name, cls in _CLASSES.items()}
DOTTED = re.compile(r"\w+(\.\w+)+")
LARGEST_GRID = 1000


@dataclass(frozen=True)
class Method:
    """A model of an experiment, and the parameters that its class was given, if they are known."""

    model: Any
    params: Mapping[str, Any] | None

    @property
    def is_pretrained(self) -> bool:
        return bool(getattr(self.model, "load_model_path", None))

    def own_seed(self) -> int:
        """The seed that the model was given, or that it keeps in `seed`; otherwise 0."""
        found = (self.params or {}).get("seed", getattr(self.model, "seed", None))
        return int(found) if is_whole(found) else 0

    def new(self, seed: int = 0) -> Any:
        """An untrained model like this one, with `seed` added to its own."""
        if self.is_pretrained:
            return self.model
        seed += self.own_seed()
        if self.params is not None:
            try:
                return type(self.model)({**self.params, "seed": seed})
            except ValueError, TypeError:
                if "seed" in self.params:
                    raise
                return type(self.model)(dict(self.params))  # it refuses parameters it does not know
        try:
            model = deepcopy(self.model)
        except TypeError as error:
            advice = "give it as {'model': its class, ...its parameters}"
            raise ValueError(f"the model cannot be copied ({error}); {advice}") from None
        if hasattr(model, "seed"):
            model.seed = seed
        return model

    def settings(self) -> dict[str, Any]:
        """What a reader needs to build the model again."""
        if self.params is None:
            public = {key: v for key, v in vars(self.model).items() if not key.startswith("_")}
            return {key: v for key, v in public.items() if isinstance(v, str | int | float)}
        unsaid = self.model.RUN_PARAMS if is_ours(self.model) else ()
        return {key: value for key, value in self.params.items() if key not in unsaid}


def is_ours(model: Any) -> bool:
    return isinstance(model, ArrayDisaggregator)


def extra_signals(model: Any) -> list[tuple[str, str]]:
    """The labels of the columns of mains that a model takes besides power."""
    return [LABELS[name] for name in model.params["extra_signals"]] if is_ours(model) else []


def has_grid(entries: Mapping[Any, Any]) -> bool:
    return any(isinstance(entry, Mapping) and "grid" in entry for entry in entries.values())


def methods_of(entries: Mapping[Any, Any]) -> dict[Any, Method]:
    """The methods under an experiment's "methods", one for each point of any grid.

    An entry is a model, or its parameters with perhaps "model" and "grid" among them.
    """
    methods = {}
    for label, entry in entries.items():
        with about(f"method {label}"):
            for own_label, method in _expanded(label, {} if entry is None else entry):
                if own_label in methods:
                    raise ValueError(f"two methods are called {own_label!r}")
                methods[own_label] = method
    return methods


def build_model(name: str | type, params: Mapping[str, Any]) -> Any:
    """`name` is a class, a key of MODELS or its class's name, "pretrained" or a dotted path."""
    if str(name).lower() == PRETRAINED:
        return pretrained(params)
    cls = name if isinstance(name, type) else _model_class(str(name))
    if issubclass(cls, MCNILM) and "sub_model" in params:
        return cls({**params, "sub_model": _sub_model(params["sub_model"])})
    return cls(dict(params))


def _expanded(label: Any, entry: Any) -> Iterator[tuple[Any, Method]]:
    if hasattr(entry, "disaggregate_chunk") and not isinstance(entry, type):
        yield label, _method(entry, None)
        return
    if not isinstance(entry, Mapping):
        raise ValueError(f"it must be a mapping of parameters, or a model, not {entry!r:.60}")
    fixed = {key: value for key, value in entry.items() if key not in ("model", "grid")}
    for point in _points(entry.get("grid", {}), fixed):
        model = build_model(entry.get("model", label), fixed | point)
        varied = ", ".join(f"{key}={getattr(v, '__name__', v)}" for key, v in point.items())
        yield f"{label} ({varied})" if point else label, _method(model, fixed | point)


def _points(grid: Any, fixed: Mapping[str, Any]) -> list[dict[str, Any]]:
    is_list = isinstance(grid, Mapping) and all(
        isinstance(values, list | tuple) and values for values in grid.values()
    )
    if not is_list:
        raise ValueError(f"'grid' must give a list of values for each parameter, not {grid!r:.60}")
    if twice := [key for key in grid if key in fixed]:
        raise ValueError(f"{twice[0]!r} is both in 'grid' and outside it")
    if (size := math.prod(map(len, grid.values()))) > LARGEST_GRID:
        raise ValueError(f"a grid of {size:,} points is past the limit of {LARGEST_GRID:,}")
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def _method(model: Any, params: Mapping[str, Any] | None) -> Method:
    if type(model) is Hart85:
        log.warning("NILMTK's Hart85 needs pandas 1, so our 'hart85' sub-model runs in its place")
        model = MCNILM({"sub_model": "hart85", "max_length": 1})
    return Method(model, model.params if is_ours(model) else params)


def _sub_model(choice: Any) -> Any:
    if isinstance(choice, Mapping):
        return {appliance: _sub_model(own) for appliance, own in choice.items()}
    return _model_class(choice) if isinstance(choice, str) and DOTTED.fullmatch(choice) else choice


def _model_class(name: str) -> type:
    known = MODELS | {path.rpartition(".")[2].lower(): path for path in MODELS.values()}
    path = known.get(name.lower().replace("-", ""), name)
    if not DOTTED.fullmatch(path):
        raise ValueError(f"there is no model {name!r}.{did_you_mean(name, [*MODELS, PRETRAINED])}")
    try:
        found = pkgutil.resolve_name(path)
    except AttributeError as error:
        raise ImportError(f"cannot import {path}: {error}") from None
    if not (isinstance(found, type) and hasattr(found, "disaggregate_chunk")):
        raise ValueError(f"{path} is not a Disaggregator class")
    return found
