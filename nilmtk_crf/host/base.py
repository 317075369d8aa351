"""NILMTK's Disaggregator API on top of a model that sees only arrays."""

import logging
import operator
from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from nilmtk.disaggregate import Disaggregator

from nilmtk_crf.host import frames, saving, signals
from nilmtk_crf.host.files import PathLike, check_writable
from nilmtk_crf.host.model import ArrayModel
from nilmtk_crf.host.params import Param, flag, folder, is_whole, whole
from nilmtk_crf.host.training_set import TrainingSet
from nilmtk_crf.plugs import check_mains_in_watts
from nilmtk_crf.recording import Recording
from nilmtk_crf.totals import within_mains

log = logging.getLogger(__name__)

NO_WATTS = np.float32(0)
NOTABLE_GAPS = 0.01  # of the time that the frames span

Home = tuple[np.ndarray, Recording | None]  # the times of a frame's usable rows, and those rows

COMMON_PARAMS = {
    "seed": whole(0, least=0),
    "n_jobs": Param(None, "a number of cores, or -1 for all", lambda v: is_whole(v) and v != 0),
    "verbose": Param(None, "True or False", lambda v: v in (0, 1, 2)),
    "save_model_path": folder(),
    "pretrained_model_path": folder(),
    "chunk_wise_training": flag(False),
    **signals.PARAMS,
}


class ArrayDisaggregator(ArrayModel, Disaggregator):
    """Takes and returns NILMTK's frames. `ArrayModel` has the methods that subclasses write."""

    RUN_PARAMS: ClassVar[tuple[str, ...]] = (
        "n_jobs",
        "verbose",
        "save_model_path",
        "pretrained_model_path",
        "chunk_wise_training",
        "signal_source",
    )

    def __init__(self, params: Mapping[str, Any] | None = None) -> None:
        super().__init__(params)
        self._chunks = TrainingSet()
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

        With `chunk_wise_training`, calls add up and the fit waits for the model's first use.
        Without it, each call trains a new model.
        """
        if self.save_model_path:
            check_writable(self.save_model_path)
            self._check_savable()
        if self.chunk_wise_training:
            self._gather(self._chunks, train_main, train_appliances)
            self._forget_fit()
            self._waiting = True
        else:
            self._train(self._gather(TrainingSet(), train_main, train_appliances))

    def disaggregate_chunk(self, test_mains: Any) -> list[pd.DataFrame]:
        """Each appliance's watts: one frame per mains frame.

        A short dropout of mains is bridged and gets an estimate. Rows in a longer gap get 0.
        """
        return self._tabulate(test_mains, self._possible_watts)

    def energy(self, test_mains: Any) -> pd.Series:
        """Each appliance's kWh over all the frames, from the model's mean estimate.

        Short dropouts count, whether their rows are NaN or absent. Longer gaps do not.
        """
        self._require_fit()
        homes = self._read_all(frames.as_frames(test_mains, "Mains"))
        _warn_of_gaps([times for times, _ in homes], self.sample_period_)
        totals = np.zeros(len(self.appliances_))
        for watts in self._run_on(homes, partial(self._possible_watts, unbiased=True)):
            totals += watts.sum(axis=0, dtype=np.float64)
        names = frames.appliance_index(self.appliances_)
        return pd.Series(totals * self.sample_period_ / 3.6e6, names, name="kWh")

    def save_model(self, folder_name: PathLike) -> None:
        saving.write_model(folder_name, self.to_tree())

    def load_model(self, folder_name: PathLike) -> None:
        with saving.open_model(folder_name) as tree:
            if tree["class"] != self.saved_name():
                raise ValueError(f"it holds a {tree['class']}, not a {self.saved_name()}.")
            self.from_tree(tree)

    def to_tree(self) -> dict[str, Any]:
        return super().to_tree() | {"power_label": self._power_label}

    def from_tree(self, tree: dict[str, Any]) -> None:
        super().from_tree(tree)
        self._power_label, self._chunks, self._waiting = tree["power_label"], TrainingSet(), False

    def _declared_params(self, given: Any) -> Mapping[str, Param]:
        return COMMON_PARAMS

    def _gather(self, rows: TrainingSet, train_main: Any, train_appliances: Any) -> TrainingSet:
        given = frames.as_frames(train_main, "Mains")
        mains = [self._signals(frame, rows.power_label or frames.ACTIVE) for frame in given]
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

    def _signals(
        self, frame: pd.DataFrame, prefer: Hashable, period: float | None = None
    ) -> pd.DataFrame:
        names, source = self.params["extra_signals"], self.params["signal_source"]
        return signals.mains_signals(frame, prefer, names, source, period)

    def _possible_watts(self, mains: Recording, unbiased: bool = False) -> np.ndarray:
        return within_mains(self.predict_arrays(mains, unbiased), mains)

    def _read_all(self, given: list[pd.DataFrame]) -> list[Home]:
        return [self._read(frame, building) for building, frame in enumerate(given)]

    def _read(self, frame: pd.DataFrame, building: int) -> Home:
        period = self.sample_period_
        frames.check_size(len(frame))
        steps = frames.steps_between(frames.timestamps(frame))
        frames.check_period(steps, period, "The mains have", "the model was trained at")
        power, *extra = frames.columns_of(self._signals(frame, self._power_label, period))
        readings = frames.align(
            [power, *(signals.filled(signal, power) for signal in extra)], building
        )
        if not len(readings.times):
            return readings.times, None
        readings = frames.bridge(readings, 1 + len(extra), period)
        recording, _ = frames.to_recording([readings], 1 + len(extra), period)
        check_mains_in_watts(recording, self.typical_watts())
        return readings.times, recording

    def _run_on(
        self, homes: list[Home], predict: Callable[[Recording], np.ndarray]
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
        homes = self._read_all(given)
        predictions = iter(self._run_on(homes, predict))
        tables = []
        for frame, (times, mains) in zip(given, homes, strict=True):
            values = np.full((0, len(columns)), fill) if mains is None else next(predictions)
            laid = frames.spread(values, times, self.sample_period_, frame, fill)
            tables.append(pd.DataFrame(laid, frame.index, columns))
        return tables


def _warn_of_gaps(times: list[np.ndarray], period: float) -> None:
    spanned = sum((own[-1] - own[0]) / 1e9 + period for own in times if len(own))
    lost = spanned - period * sum(map(len, times))
    if lost > NOTABLE_GAPS * spanned:
        log.warning(
            "The energy leaves out %.1f of %.1f hours, in gaps of mains too long to bridge",
            lost / 3600,
            spanned / 3600,
        )
