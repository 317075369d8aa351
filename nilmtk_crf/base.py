"""The base class of all our models: NILMTK's Disaggregator API on top of a fit on arrays."""

import logging
import operator
import time
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from nilmtk.disaggregate import Disaggregator

from nilmtk_crf.common_params import CommonParams
from nilmtk_crf.host import frames, prediction, signals
from nilmtk_crf.host.prediction import UsableRows
from nilmtk_crf.host.signal_source import SignalSource
from nilmtk_crf.host.training_set import TrainingSet
from nilmtk_crf.plugs import check_mains_in_watts
from nilmtk_crf.recording import Recording
from nilmtk_crf.support import saving
from nilmtk_crf.support.files import PathLike, check_writable
from nilmtk_crf.support.params import ALIASES, Groups, as_help, read_params
from nilmtk_crf.support.progress import is_watched
from nilmtk_crf.support.workers import Workers
from nilmtk_crf.totals import within_mains

log = logging.getLogger(__name__)

NO_WATTS = np.float32(0)


class Fitted[Value]:
    """An attribute that the fit sets. Reading it is a first use of a chunk-wise model."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, model: ArrayDisaggregator | None, owner: type) -> Value:
        # Python comes here only while the model has no value of its own.
        if model is None:
            return self  # type: ignore[return-value]
        model._fit_if_waiting()
        if self._name not in vars(model):
            raise AttributeError(
                f"There is no {self._name!r} before the model is fitted or loaded."
            )
        return vars(model)[self._name]


class ArrayDisaggregator(Disaggregator):
    """Takes and returns NILMTK's frames. A subclass sees only arrays.

    It declares `PARAMS`, and writes the methods at the end of this class.
    """

    PARAMS: ClassVar[Groups] = ()  # besides CommonParams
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
    appliances_ = Fitted[list[Hashable]]()
    sample_period_ = Fitted[float]()

    def __init_subclass__(cls) -> None:
        if cls.__doc__:
            cls.__doc__ = cls.__doc__.replace("{parameters}", cls._parameters_help())

    def __init__(self, params: Mapping[str, Any] | None = None) -> None:
        """Check the parameters. An unknown key or a bad value raises ValueError."""
        given = {} if params is None else params
        if not isinstance(given, Mapping):
            raise ValueError(f"{type(self).__name__} takes one dict of parameters, not {given!r}.")
        self._set_params(given)
        self._given = {ALIASES.get(key, key): value for key, value in given.items()}
        self._source = SignalSource(self.params["signal_source"])
        self._chunks = TrainingSet()
        self._fitted = False
        self._waiting = False  # chunks are stored that the fit has not seen
        self._power_label: Hashable = frames.ACTIVE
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

        Each list of frames has one frame per building, with a time index and a column of watts.
        Give an empty frame where a building lacks the appliance. The other arguments are ignored.

        With `chunk_wise_training`, calls add up and the fit waits for the model's first use.
        Without it, each call trains a new model.
        """
        if self.save_model_path:
            check_writable(self.save_model_path)
            self._check_savable()
        if self.chunk_wise_training:
            self._gather(self._chunks, train_main, train_appliances)
            for name in [name for name in vars(self) if name.endswith("_")]:
                delattr(self, name)
            self._fitted, self._waiting = False, True
        else:
            self._train(self._gather(TrainingSet(), train_main, train_appliances))

    def disaggregate_chunk(self, test_mains: Any) -> list[pd.DataFrame]:
        """Each appliance's watts: for each frame in the list `test_mains`, one on the same index.

        A short dropout of mains is bridged and gets an estimate. Rows in a longer gap get 0.
        """
        return self._tabulate(test_mains, self._possible_watts)

    def expected_watts(self, test_mains: Any) -> list[pd.DataFrame]:
        """As `disaggregate_chunk`, but the model's mean estimate, which `energy` adds up."""
        return self._tabulate(test_mains, partial(self._possible_watts, unbiased=True))

    def energy(self, test_mains: Any) -> pd.Series:
        """Each appliance's kWh over a list of mains frames, from the model's mean estimate.

        Short dropouts count, whether their rows are NaN or absent. Longer gaps do not.
        The total of a rarely used appliance, or of one in an unseen home, can be far off.
        """
        self._require_fit()
        homes = self._read(frames.as_frames(test_mains, "Mains"))
        prediction.warn_of_gaps(homes, self.sample_period_)
        totals = np.zeros(len(self.appliances_))
        for watts in self._run_on(homes, partial(self._possible_watts, unbiased=True)):
            totals += watts.sum(axis=0, dtype=np.float64)
        names = frames.appliance_index(self.appliances_)
        return pd.Series(totals * self.sample_period_ / 3.6e6, names, name="kWh")

    def summary(self) -> pd.DataFrame:
        """What the model has learned, one row per appliance."""
        self._require_fit()
        return pd.DataFrame(self._summary(), frames.appliance_index(self.appliances_))

    def save_model(self, folder_name: PathLike) -> None:
        """Write the fitted model to nilmtk-mc-model.zip in this folder, which is made if needed.

        An earlier model there is replaced, and other files are left alone.
        """
        saving.write_model(folder_name, self.to_tree())

    def load_model(self, folder_name: PathLike) -> None:
        """Become the model that was saved in this folder, with its parameters. No pickle is run."""
        with saving.open_model(folder_name) as tree:
            if tree["class"] != self.saved_name():
                raise ValueError(f"it holds a {tree['class']}, not a {self.saved_name()}.")
            self.from_tree(tree)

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
        """Watts as float32 (samples, appliances). `unbiased` asks for the mean estimate."""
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
            "model": self._export(),
            "power_label": self._power_label,
        }

    def from_tree(self, tree: dict[str, Any]) -> None:
        """Become the model that `to_tree` gave."""
        with self._all_or_nothing():
            self._set_params(self._loaded_params(tree["params"]))
            self.appliances_, self.sample_period_ = tree["appliances"], tree["sample_period"]
            self._restore(tree["model"])
            if len(self._summary()) != len(self.appliances_):
                raise ValueError("its parts do not match its appliances.")
            self._power_label, self._chunks = tree["power_label"], TrainingSet()
            self._fitted, self._waiting = True, False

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

    # Parameters

    @classmethod
    def _parameters_help(cls) -> str:
        return "Parameters, in one dict, and their defaults:\n" + as_help(
            [*cls.PARAMS, CommonParams]
        )

    def _declared_params(self, given: Mapping[str, Any]) -> Groups:
        return self.PARAMS

    def _set_params(self, given: Mapping[str, Any]) -> None:
        groups: Groups = [CommonParams, *self._declared_params(given)]
        self.params = read_params(given, groups, type(self).__name__)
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

    # Training

    def _gather(self, rows: TrainingSet, train_main: Any, train_appliances: Any) -> TrainingSet:
        label, names = rows.power_label or frames.ACTIVE, self.params["extra_signals"]
        given = frames.as_frames(train_main, "Mains")
        mains = [signals.mains_signals(frame, label, names, self._source) for frame in given]
        rows.add(mains, train_appliances, self.chunk_wise_training)
        return rows

    def _train(self, rows: TrainingSet) -> None:
        appliances, label, arrays = rows.appliances, rows.power_label, rows.to_arrays()
        del rows  # a second copy of years of data is too much to keep while fitting
        with self._all_or_nothing():
            self._power_label, self._waiting = label, False
            self.fit_arrays(appliances, *arrays)
        if self.save_model_path:
            self.save_model(self.save_model_path)

    def _fit_if_waiting(self) -> None:
        if self._waiting:
            self._train(self._chunks)

    def _require_fit(self) -> None:
        self._fit_if_waiting()
        if not self._fitted:
            raise RuntimeError(f"{self.MODEL_NAME} is not fitted: call partial_fit or load_model.")

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """A fit or a load that fails, or is interrupted, leaves the model as it was."""
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    # Prediction

    def _possible_watts(self, mains: Recording, unbiased: bool = False) -> np.ndarray:
        return within_mains(self.predict_arrays(mains, unbiased), mains)

    def _read(self, given: list[pd.DataFrame]) -> list[UsableRows]:
        homes, period, names = [], self.sample_period_, self.params["extra_signals"]
        for building, frame in enumerate(given):
            prediction.check_frame(frame, period)
            table = signals.mains_signals(frame, self._power_label, names, self._source, period)
            homes.append(home := prediction.usable_rows(table, building, period))
            if home.mains is not None:
                check_mains_in_watts(home.mains, self.typical_watts())
        return homes

    def _run_on(
        self, homes: list[UsableRows], predict: Callable[[Recording], np.ndarray]
    ) -> list[np.ndarray]:
        """`predict`'s rows for each home that has any."""
        shared = self._workers.share(predict)
        jobs = [(shared, mains) for _, mains in homes if mains is not None]
        return self._workers.map(operator.call, jobs, "Predicting")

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
        homes = self._read(given)
        predictions = iter(self._run_on(homes, predict))
        tables = []
        for frame, (times, mains) in zip(given, homes, strict=True):
            values = np.full((0, len(columns)), fill) if mains is None else next(predictions)
            laid = frames.spread(values, times, self.sample_period_, frame, fill)
            tables.append(pd.DataFrame(laid, frame.index, columns))
        return tables

    # What a subclass writes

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
