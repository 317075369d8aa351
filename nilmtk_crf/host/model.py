"""What all our models share below NILMTK's API: parameters, the fit on arrays, and its tree."""

import logging
import time
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
import pandas as pd

from nilmtk_crf.host import frames
from nilmtk_crf.host.params import ALIASES, Param, read_params
from nilmtk_crf.progress import is_watched
from nilmtk_crf.recording import Recording
from nilmtk_crf.workers import Workers

log = logging.getLogger(__name__)

Value = TypeVar("Value")


class Fitted(Generic[Value]):
    """An attribute that the fit sets. Reading it is a first use of a chunk-wise model."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, model: "ArrayModel | None", owner: type) -> Value:
        # Python comes here only while the model has no value of its own.
        if model is None:
            return self  # type: ignore[return-value]
        model._fit_if_waiting()
        if self._name not in vars(model):
            raise AttributeError(
                f"There is no {self._name!r} before the model is fitted or loaded."
            )
        return vars(model)[self._name]


class ArrayModel:
    """Subclasses write the methods at the end of this class."""

    # Parameters that say how to run a model, not what it is. They are not saved.
    RUN_PARAMS: ClassVar[tuple[str, ...]] = ()
    # Parameters that are saved, but that the loading model's own dict may override.
    PREDICTION_PARAMS: ClassVar[tuple[str, ...]] = ()

    MODEL_NAME: str
    params: dict[str, Any]
    appliances_ = Fitted[list[Hashable]]()
    sample_period_ = Fitted[float]()

    def __init__(self, params: Mapping[str, Any] | None = None) -> None:
        self._fitted = False
        self._set_params({} if params is None else params)
        self._given = {ALIASES.get(key, key): value for key, value in (params or {}).items()}

    def fit_arrays(self, appliances: list[Hashable], mains: Recording, watts: np.ndarray) -> None:
        """Learn from `watts`, (samples, appliances), which is NaN where there is no label."""
        frames.check_size(*watts.shape)
        unlabelled = np.isnan(watts).all(axis=0)
        if lost := [appliances[column] for column in np.flatnonzero(unlabelled)]:
            raise ValueError(f"{lost} have no usable reading to train on.")
        started = time.perf_counter()
        with self._all_or_nothing():
            self.appliances_, self.sample_period_ = list(appliances), mains.period
            self._fit(mains, watts)
            self._fitted = True
        seconds = time.perf_counter() - started
        log.info("%s fitted on %d rows in %.1f s", self.MODEL_NAME, len(mains), seconds)

    def predict_arrays(self, mains: Recording, unbiased: bool = False) -> np.ndarray:
        """Watts as float32 (samples, appliances). `unbiased` asks for the right total energy."""
        return self._predict(mains, unbiased)

    def summary(self) -> pd.DataFrame:
        """What the model has learned, one row per appliance."""
        self._require_fit()
        return pd.DataFrame(self._summary(), frames.appliance_index(self.appliances_))

    def to_tree(self) -> dict[str, Any]:
        """The fitted model as plain values and arrays."""
        self._require_fit()
        self._check_savable()
        return {
            "class": self.saved_name(),
            "params": self._saved_params(),
            "appliances": self.appliances_,
            "sample_period": self.sample_period_,
            "model": self._export(),
        }

    def from_tree(self, tree: dict[str, Any]) -> None:
        with self._all_or_nothing():
            self._set_params(self._loaded_params(tree["params"]))
            self.appliances_, self.sample_period_ = tree["appliances"], tree["sample_period"]
            self._restore(tree["model"])
            if len(self._summary()) != len(self.appliances_):
                raise ValueError("its parts do not match its appliances.")
            self._fitted = True

    @classmethod
    def saved_name(cls) -> str:
        """The name of the class of ours that this one is, or derives from."""
        ours = ("nilmtk_crf.", "nilmtk_mc.")
        return next(base.__name__ for base in cls.__mro__ if base.__module__.startswith(ours))

    def __repr__(self) -> str:
        return f"{self._title()}\n{self.summary().to_string()}" if self._fitted else self._title()

    def _repr_html_(self) -> str | None:
        return self.summary().to_html() + f"<p>{self._title()}</p>" if self._fitted else None

    def _title(self) -> str:
        state = f"fitted at {self.sample_period_:g} s" if self._fitted else "not fitted"
        return f"{self.MODEL_NAME}, {state}"

    def _set_params(self, given: Any) -> None:
        self.params = read_params(given, self._declared_params(given), type(self).__name__)
        self._configure()

    def _saved_params(self) -> dict[str, Any]:
        return {key: value for key, value in self.params.items() if key not in self.RUN_PARAMS}

    def _loaded_params(self, saved: dict[str, Any]) -> dict[str, Any]:
        kept = self.RUN_PARAMS + self.PREDICTION_PARAMS
        return saved | {key: value for key, value in self._given.items() if key in kept}

    @property
    def _workers(self) -> Workers:
        verbose = self.params["verbose"]
        return Workers(self.params["n_jobs"], is_watched() if verbose is None else bool(verbose))

    def _fit_if_waiting(self) -> None:
        """Run a fit that was put off until the model's first use."""

    def _require_fit(self) -> None:
        self._fit_if_waiting()
        if not self._fitted:
            raise RuntimeError(f"{self.MODEL_NAME} is not fitted: call partial_fit or load_model.")

    def _forget_fit(self) -> None:
        self._fitted = False
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """A fit or a load that fails, or is interrupted, leaves the model as it was."""
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _declared_params(self, given: Any) -> Mapping[str, Param]:
        raise NotImplementedError

    def _configure(self) -> None:
        """Set MODEL_NAME, and whatever else follows from `self.params`."""
        raise NotImplementedError

    def _fit(self, mains: Recording, watts: np.ndarray) -> None:
        raise NotImplementedError

    def _predict(self, mains: Recording, unbiased: bool) -> np.ndarray:
        raise NotImplementedError

    def typical_watts(self) -> float | None:
        """The size of the largest loads that the model knows, which shows its unit."""
        return None

    def _check_savable(self) -> None:
        """Raise if `_export` would not work once the model is fitted."""

    def _export(self) -> Any:
        """What was learned, as a tree that `saving` can write."""
        raise NotImplementedError

    def _restore(self, tree: Any) -> None:
        raise NotImplementedError

    def _summary(self) -> list[dict[str, Any]]:
        raise NotImplementedError
