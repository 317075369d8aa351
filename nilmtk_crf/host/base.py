"""NILMTK's Disaggregator API on top of a model that sees only arrays."""

import logging
import os
import time
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from nilmtk.disaggregate import Disaggregator

from nilmtk_crf.host import frames, saving, signals
from nilmtk_crf.host.params import ALIASES, Param, flag, folder, is_whole, read_params, whole
from nilmtk_crf.host.training_set import TrainingSet
from nilmtk_crf.recording import Recording
from nilmtk_crf.workers import Workers

log = logging.getLogger(__name__)

MAX_ROWS = 200_000_000
MAX_APPLIANCES = 100

COMMON_PARAMS = {
    "seed": whole(0, least=0),
    "n_jobs": Param(
        None,
        "a number of cores, or -1 for all",
        lambda v: is_whole(v, -(os.cpu_count() or 1)) and v != 0,
    ),
    "verbose": Param(False, "True or False", lambda v: v in (0, 1, 2)),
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
            saving.check_writable(self.save_model_path)
            self._check_savable()
        rows = self._chunks if self.chunk_wise_training else TrainingSet()
        prefer = self._power_label if rows.appliances else frames.ACTIVE
        mains = [self._signals(frame, prefer) for frame in frames.as_frames(train_main, "Mains")]
        _check_size(sum(map(len, mains)), len(train_appliances))
        rows.add(mains, train_appliances, self.chunk_wise_training)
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
        return self._tabulate(test_mains, lambda mains: self._predict(mains, unbiased=False))

    def energy(self, test_mains: Any) -> pd.Series:
        """Each appliance's kWh over all the frames, from the model's unbiased estimate."""
        self._require_fit()
        watts = np.zeros(len(self.appliances_))
        for _, _, recording in self._recordings(test_mains):
            if recording is not None:
                watts += self._predict(recording, unbiased=True).sum(axis=0, dtype=np.float64)
        names = frames.appliance_index(self.appliances_)
        return pd.Series(watts * self.sample_period_ / 3.6e6, names, name="kWh")

    def summary(self) -> pd.DataFrame:
        """What the model has learned, one row per appliance."""
        self._require_fit()
        return pd.DataFrame(self._summary(), frames.appliance_index(self.appliances_))

    def save_model(self, folder_name: str | os.PathLike) -> None:
        self._require_fit()
        self._check_savable()
        tree = {
            "class": self.saved_name(),
            "params": self._saved_params(),
            "appliances": self.appliances_,
            "sample_period": self.sample_period_,
            "power_label": self._power_label,
            "model": self._export(),
        }
        saving.write_model(folder_name, tree)

    def load_model(self, folder_name: str | os.PathLike) -> None:
        tree = saving.read_model(folder_name)
        if tree["class"] != self.saved_name():
            raise ValueError(f"{folder_name} holds a {tree['class']}, not a {self.saved_name()}.")
        before = dict(vars(self))
        try:
            self._set_params(self._loaded_params(tree["params"]))
            self.appliances_, self.sample_period_ = tree["appliances"], tree["sample_period"]
            self._restore(tree["model"])
        except BaseException:
            self.__dict__ = before
            raise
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
        return Workers(self.params["n_jobs"], bool(self.params["verbose"]))

    def _signals(self, frame: pd.DataFrame, prefer: Hashable) -> pd.DataFrame:
        names, source = self.params["extra_signals"], self.params["signal_source"]
        return signals.mains_signals(frame, prefer, names, source)

    def _forget_fit(self) -> None:
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)

    def _train(
        self, appliances: list[Hashable], label: Hashable, mains: Recording, watts: np.ndarray
    ) -> None:
        _check_size(*watts.shape)
        started, before = time.perf_counter(), dict(vars(self))
        try:
            self._waiting = False
            self.appliances_, self.sample_period_ = list(appliances), mains.period
            self._fit(mains, watts)
        except BaseException:
            self.__dict__ = before  # a failed or interrupted fit leaves the model as it was
            raise
        self._power_label, self._fitted = label, True
        seconds = time.perf_counter() - started
        log.info("%s fitted on %d rows in %.1f s", self.MODEL_NAME, len(mains), seconds)
        if self.save_model_path:
            self.save_model(self.save_model_path)

    def _require_fit(self) -> None:
        if self._waiting:
            self._train(self._chunks.appliances, self._power_label, *self._chunks.to_arrays())
        if not self._fitted:
            raise RuntimeError(f"{self.MODEL_NAME} is not fitted: call partial_fit or load_model.")

    def _recordings(
        self, test_mains: Any
    ) -> Iterator[tuple[pd.DataFrame, np.ndarray, Recording | None]]:
        """Each frame, the times of its usable rows, and those rows if there are any."""
        for frame in frames.as_frames(test_mains, "Mains"):
            _check_size(len(frame), 0)
            frames.check_period(frame, self.sample_period_, "the model was trained at")
            mains = self._signals(frame, self._power_label)
            readings = frames.align([mains.iloc[:, i] for i in range(mains.shape[1])], 0)
            recording = None
            if len(readings.times):
                recording, _ = frames.to_recording([readings], mains.shape[1], self.sample_period_)
            yield frame, readings.times, recording

    def _tabulate(
        self,
        test_mains: Any,
        predict: Callable[[Recording], np.ndarray],
        columns: pd.Index | None = None,
        fill: Any = np.float32(0),  # noqa: B008
    ) -> list[pd.DataFrame]:
        """`predict`'s rows for each mains frame, on its index. Columns default to appliances."""
        self._require_fit()
        columns = frames.appliance_index(self.appliances_) if columns is None else columns

        def table(frame: pd.DataFrame, times: np.ndarray, mains: Recording | None) -> pd.DataFrame:
            values = np.full((0, len(columns)), fill) if mains is None else predict(mains)
            return pd.DataFrame(frames.spread(values, times, frame, fill), frame.index, columns)

        return [table(*found) for found in self._recordings(test_mains)]

    def _declared_params(self, given: Any) -> Mapping[str, Param]:
        return COMMON_PARAMS

    def _check_savable(self) -> None:
        """Raise if `_export` would not work once the model is fitted."""

    def _configure(self) -> None:
        """Set MODEL_NAME, and whatever else follows from `self.params`."""
        raise NotImplementedError

    def _fit(self, mains: Recording, watts: np.ndarray) -> None:
        """Learn from `watts`, (samples, appliances) in the order of `self.appliances_`."""
        raise NotImplementedError

    def _predict(self, mains: Recording, unbiased: bool) -> np.ndarray:
        """Watts as float32 (samples, appliances). `unbiased` asks for the right total energy."""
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
