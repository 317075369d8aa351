"""The adapter that runs any Disaggregator on one appliance, through frames."""

import inspect
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import pandas as pd
from nilmtk.disaggregate import CO, FHMMExact

from nilmtk_crf.dropouts import around_labels
from nilmtk_crf.host import frames, signals
from nilmtk_crf.recording import Recording
from nilmtk_crf.support.params import is_whole
from nilmtk_crf.support.quiet import quiet, seeded
from nilmtk_crf.support.workers import stop_if_abandoned
from nilmtk_mc.submodels.interface import Recipe, SubModel

REST = "the rest of the mains"
LONG_WINDOW = 1024  # rows; taken as the window of a model that has no `sequence_length`


def new_model(recipe: Recipe) -> Any:
    takes_params = bool(inspect.signature(recipe.make).parameters)
    if recipe.params and not takes_params:
        raise ValueError(f"{recipe.name} takes no 'sub_model_params'.")
    return recipe.make(dict(recipe.params)) if takes_params else recipe.make()


def column_of(appliance: Hashable) -> str:
    """The name that a model knows its appliance by. Most refuse all but plain strings."""
    is_plain = isinstance(appliance, str) and appliance.replace(" ", "").isalnum()
    return str(appliance) if is_plain and appliance != REST else "appliance"


def two_meters(appliance: Hashable, mains: Recording, watts: np.ndarray) -> dict[str, np.ndarray]:
    """The labelled rows of the appliance and of the rest, for a model that explains all mains."""
    labelled = ~np.isnan(watts)
    return {column_of(appliance): watts[labelled], REST: mains.without([watts]).mains[labelled]}


def _padded(frame: pd.DataFrame, length: int, period: float) -> pd.DataFrame:
    times = frame.index[0] + pd.to_timedelta(np.arange(length) * round(period * 1e9))
    return frame.iloc[np.minimum(np.arange(length), len(frame) - 1)].set_axis(times)


class FrameAdapter(SubModel):
    model: Any

    @property
    def column(self) -> str:
        return column_of(self.appliance)

    @contextmanager
    def contained(self) -> Iterator[None]:
        with quiet(), seeded(self.seed % 2**32):  # the seeds that both generators take
            stop_if_abandoned()
            yield

    def fit(self, mains: Recording, watts: np.ndarray, parent: SubModel | None) -> None:
        with self.contained():
            self.model = self.fitted_model(mains, watts)

    def explains_all_of_mains(self, model: Any) -> bool:
        """Such a model finds a lone appliance always on, so it is told of the rest as another."""
        return isinstance(model, CO | FHMMExact)  # NILMTK's API has no way to ask

    def fitted_model(self, mains: Recording, watts: np.ndarray) -> Any:
        mains, watts = around_labels(mains, watts)
        model, meters = new_model(self.recipe), {self.column: watts}
        if self.explains_all_of_mains(model):
            meters[REST] = mains.without([watts]).mains
        labelled = [~np.isnan(watts[run]) for run in mains.runs()]

        def with_labels(runs: list[Any]) -> list[Any]:
            """As from API, a frame lacks the rows of a dropout and is not cut there."""
            return [run[rows] for run, rows in zip(runs, labelled, strict=True)]

        appliances = [
            (name, with_labels(frames.to_frames(mains, own[:, None])))
            for name, own in meters.items()
        ]
        model.partial_fit(with_labels(self._mains_frames(mains)), appliances)
        return model

    def predict(self, mains: Recording, unbiased: bool) -> np.ndarray:
        # One call per run: some models mishandle a second frame.
        with self.contained():
            runs = [self._predict_run(frame, mains.period) for frame in self._mains_frames(mains)]
        return np.maximum(np.nan_to_num(np.concatenate(runs), posinf=0), 0)

    def _predict_run(self, frame: pd.DataFrame, period: float) -> np.ndarray:
        """A run that is too short for the model's window is padded with its last reading."""
        declared: Any = getattr(self.model, "sequence_length", None)
        window = declared if is_whole(declared, 1) else LONG_WINDOW
        if len(frame) >= window:
            return self._predict_frame(frame)
        with suppress(Exception):  # each model fails in its own way; any other fault will recur
            return self._predict_frame(frame.copy())
        return self._predict_frame(_padded(frame, window, period))[: len(frame)]

    def _predict_frame(self, frame: pd.DataFrame) -> np.ndarray:
        length = len(frame)
        watts = self.model.disaggregate_chunk([frame])[0][self.column].to_numpy(np.float32)
        if len(watts) < length:
            raise ValueError(f"{self.recipe.name} returned {len(watts)} rows for {length}.")
        return watts.ravel()[:length]  # networks pad their output to whole windows

    def _mains_frames(self, mains: Recording) -> list[Any]:
        extra = self.recipe.extra_signals if self.READS_EXTRA_SIGNALS else ()
        labels = [frames.ACTIVE, *(signals.LABELS[name] for name in extra)]
        return frames.to_frames(mains, mains.signals[:, : len(labels)], labels)
