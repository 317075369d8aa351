"""NILMTK's Disaggregator API on top of a model that sees only arrays."""

import logging
import operator
import os
import time
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from nilmtk.disaggregate import Disaggregator

from nilmtk_crf.host import frames, saving, signals
from nilmtk_crf.host.files import PathLike, check_writable
from nilmtk_crf.host.params import ALIASES, Param, flag, folder, is_whole, read_params, whole
from nilmtk_crf.host.training_set import TrainingSet
from nilmtk_crf.progress import is_watched
from nilmtk_crf.recording import Recording
from nilmtk_crf.workers import Workers

log = logging.getLogger(__name__)

MAX_ROWS = 200_000_000
MAX_APPLIANCES = 100
NO_WATTS = np.float32(0)

COMMON_PARAMS = {
    "seed": whole(0, least=0),
    "n_jobs": Param(
        None,
        "a number of cores, or -1 for all",
        lambda v: is_whole(v, -(os.cpu_count() or 1)) and v != 0,
    ),
    "verbose": Param(None, "True or False", lambda v: v in (0, 1, 2)),
    "save_model_path": folder(),
    "pretrained_model_path": folder(),
    "chunk_wise_training": flag(False),
    **signals.PARAMS,
}


class ArrayDisaggregator(Disaggregator):
    """Subclasses write `_configure`, `_fit`, `_predict`, `_export`, `_restore` and `_summary`."""

    # Parameters that say how to run a model, not what it is. They are not saved.
    RUN_PARAMS: ClassVar[tuple[str, ...]] = (
        "n_jobs",
        "verbose",
        "save_model_path",
        "pretrained_model_path",
        "chunk_wise_training",
        "signal_source",
    )
    # Parameters that are saved, but that the loading model's own dict may override.
    PREDICTION_PARAMS: ClassVar[tuple[str, ...]] = ()

    MODEL_NAME: str
    params: dict[str, Any]
    appliances_: list[Hashable]
    sample_period_: float

    def __init__(self, params: Mapping[str, Any] | None = None) -> None:
        self._waiting = False  # chunks are stored that the fit has not seen
        self._fitted = False
        self._chunks = TrainingSet()
        self._power_label: Hashable = frames.ACTIVE
        self._set_params({} if params is None else params)
        self._given = {ALIASES.get(key, key): value for key, value in (params or {}).items()}
        # API reads these, and skips training when there is a path to load from.
        self.chunk_wise_training = self.params["chunk_wise_training"]
        self.save_model_path = self.params["save_model_path"]
        self.load_model_path = self.params["pretrained_model_path"]
        if self.load_model_path:
            self.load_model(self.load_model_path)

    def partial_fit(
        self, train_main: Any, train_appliances: Any, current_epoch: int = 0, **load_kwargs: Any
    ) -> None:
        """Train on a list of mains frames and a list of (appliance, list of frames).

        With `chunk_wise_training`, calls add up and the fit waits for the model's first use.
        Without it, each call trains a new model.
        """
        if self.save_model_path:
            check_writable(self.save_model_path)
            self._check_savable()
        rows = self._chunks if self.chunk_wise_training else TrainingSet()
        prefer = self._power_label if rows.appliances else frames.ACTIVE
        mains = [self._signals(frame, prefer) for frame in frames.as_frames(train_main, "Mains")]
        meters = list(train_appliances)
        _check_size(sum(map(len, mains)), len(meters))
        rows.add(mains, meters, self.chunk_wise_training)
        label = next((frame.columns[0] for frame in mains if not frame.empty), prefer)
        if self.chunk_wise_training:
            self._power_label, self._waiting, self._fitted = label, True, False
            self._forget_fit()
        else:
            appliances, arrays = rows.appliances, rows.to_arrays()
            del rows, mains  # a second copy of years of data is too much to keep while fitting
            self._train(appliances, label, *arrays)

    def disaggregate_chunk(self, test_mains: Any) -> list[pd.DataFrame]:
        """Each appliance's watts: one frame per mains frame. Rows without mains get 0."""
        return self._tabulate(test_mains, self.predict_arrays)

    def energy(self, test_mains: Any) -> pd.Series:
        """Each appliance's kWh over all the frames, from the model's unbiased estimate."""
        watts = self._tabulate(test_mains, partial(self.predict_arrays, unbiased=True))
        totals = np.zeros(len(self.appliances_))
        for frame in watts:
            totals += frame.to_numpy().sum(axis=0, dtype=np.float64)
        names = frames.appliance_index(self.appliances_)
        return pd.Series(totals * self.sample_period_ / 3.6e6, names, name="kWh")

    def summary(self) -> pd.DataFrame:
        """What the model has learned, one row per appliance."""
        self._require_fit()
        return pd.DataFrame(self._summary(), frames.appliance_index(self.appliances_))

    def save_model(self, folder_name: PathLike) -> None:
        saving.write_model(folder_name, self.to_tree())

    def load_model(self, folder_name: PathLike) -> None:
        tree = saving.read_model(folder_name)
        if tree["class"] != self.saved_name():
            raise ValueError(f"{folder_name} holds a {tree['class']}, not a {self.saved_name()}.")
        self.from_tree(tree)

    def fit_arrays(self, appliances: list[Hashable], mains: Recording, watts: np.ndarray) -> None:
        """Learn from `watts`, (samples, appliances)."""
        _check_size(*watts.shape)
        started = time.perf_counter()
        with self._all_or_nothing():
            self._waiting = False
            self.appliances_, self.sample_period_ = list(appliances), mains.period
            self._fit(mains, watts)
            self._fitted = True
        seconds = time.perf_counter() - started
        log.info("%s fitted on %d rows in %.1f s", self.MODEL_NAME, len(mains), seconds)

    def predict_arrays(self, mains: Recording, unbiased: bool = False) -> np.ndarray:
        """Watts as float32 (samples, appliances). `unbiased` asks for the right total energy."""
        return self._predict(mains, unbiased)

    def to_tree(self) -> dict[str, Any]:
        """The fitted model as plain values and arrays."""
        self._require_fit()
        self._check_savable()
        return {
            "class": self.saved_name(),
            "params": self._saved_params(),
            "appliances": self.appliances_,
            "sample_period": self.sample_period_,
            "power_label": self._power_label,
            "model": self._export(),
        }

    def from_tree(self, tree: dict[str, Any]) -> None:
        with self._all_or_nothing():
            self._set_params(self._loaded_params(tree["params"]))
            self.appliances_, self.sample_period_ = tree["appliances"], tree["sample_period"]
            self._restore(tree["model"])
        self._power_label, self._chunks = tree["power_label"], TrainingSet()
        self._waiting, self._fitted = False, True

    @classmethod
    def saved_name(cls) -> str:
        """The name of the class of ours that this one is, or derives from."""
        ours = ("nilmtk_crf.", "nilmtk_mc.")
        return next(base.__name__ for base in cls.__mro__ if base.__module__.startswith(ours))

    def __getattr__(self, name: str) -> Any:
        # Reading a fitted attribute, such as `chains_`, is a first use too.
        if name.endswith("_") and not name.startswith("_"):
            if vars(self).get("_waiting"):
                self._require_fit()
                return getattr(self, name)
            if not vars(self).get("_fitted"):
                raise AttributeError(f"There is no {name!r} before the model is fitted or loaded.")
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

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

    def _signals(self, frame: pd.DataFrame, prefer: Hashable) -> pd.DataFrame:
        names, source = self.params["extra_signals"], self.params["signal_source"]
        return signals.mains_signals(frame, prefer, names, source)

    def _forget_fit(self) -> None:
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

    def _train(
        self, appliances: list[Hashable], label: Hashable, mains: Recording, watts: np.ndarray
    ) -> None:
        self.fit_arrays(appliances, mains, watts)
        self._power_label = label
        if self.save_model_path:
            self.save_model(self.save_model_path)

    def _require_fit(self) -> None:
        if self._waiting:
            self._train(self._chunks.appliances, self._power_label, *self._chunks.to_arrays())
        if not self._fitted:
            raise RuntimeError(f"{self.MODEL_NAME} is not fitted: call partial_fit or load_model.")

    def _read(self, frame: pd.DataFrame) -> tuple[np.ndarray, Recording | None]:
        """The times of a mains frame's usable rows, and those rows if there are any."""
        _check_size(len(frame), 0)
        frames.check_period(frame, self.sample_period_, "the model was trained at")
        mains = self._signals(frame, self._power_label)
        readings = frames.align([mains.iloc[:, i] for i in range(mains.shape[1])], 0)
        if not len(readings.times):
            return readings.times, None
        recording, _ = frames.to_recording([readings], mains.shape[1], self.sample_period_)
        return readings.times, recording

    def _tabulate(
        self,
        test_mains: Any,
        predict: Callable[[Recording], np.ndarray],
        columns: pd.Index | None = None,
        fill: Any = NO_WATTS,
    ) -> list[pd.DataFrame]:
        """`predict`'s rows for each mains frame, on its index. Columns default to appliances."""
        self._require_fit()
        columns = frames.appliance_index(self.appliances_) if columns is None else columns
        given = frames.as_frames(test_mains, "Mains")
        homes = [self._read(frame) for frame in given]
        shared = self._workers.share(predict)
        jobs = [(shared, mains) for _, mains in homes if mains is not None]
        predictions = iter(self._workers.map(operator.call, jobs, "Predicting"))
        tables = []
        for frame, (times, mains) in zip(given, homes, strict=True):
            values = np.full((0, len(columns)), fill) if mains is None else next(predictions)
            laid = frames.spread(values, times, frame, fill)
            tables.append(pd.DataFrame(laid, frame.index, columns))
        return tables

    def _declared_params(self, given: Any) -> Mapping[str, Param]:
        return COMMON_PARAMS

    def _check_savable(self) -> None:
        """Raise if `_export` would not work once the model is fitted."""

    def _configure(self) -> None:
        """Set MODEL_NAME, and whatever else follows from `self.params`."""
        raise NotImplementedError

    def _fit(self, mains: Recording, watts: np.ndarray) -> None:
        raise NotImplementedError

    def _predict(self, mains: Recording, unbiased: bool) -> np.ndarray:
        raise NotImplementedError

    def _export(self) -> Any:
        """What was learned, as a tree that `saving` can write."""
        raise NotImplementedError

    def _restore(self, tree: Any) -> None:
        raise NotImplementedError

    def _summary(self) -> list[dict[str, Any]]:
        raise NotImplementedError


def _check_size(n_rows: int, n_appliances: int) -> None:
    if n_rows > MAX_ROWS:
        raise ValueError(
            f"{n_rows:,} rows are past the limit of {MAX_ROWS:,}. "
            "Use a longer sample period or a shorter window."
        )
    if n_appliances > MAX_APPLIANCES:
        raise ValueError(f"{n_appliances} appliances are past the limit of {MAX_APPLIANCES}.")
