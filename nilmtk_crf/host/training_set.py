"""The rows a model trains on, gathered from one call or from many chunks."""

import logging
from collections.abc import Hashable
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from nilmtk_crf.host import frames
from nilmtk_crf.host.chunks import Chunks
from nilmtk_crf.host.frames import Readings
from nilmtk_crf.plugs import mend_plugs
from nilmtk_crf.recording import Recording

log = logging.getLogger(__name__)

STEPS_KEPT = 1000  # of each frame, to check its period once that of the longest is known


class TrainingSet:
    def __init__(self) -> None:
        self.appliances: list[Hashable] = []
        self.power_label: Hashable = None  # of the first mains frame that has rows
        self._chunks = Chunks()
        self._period = float("inf")
        self._period_votes = 0
        self._first_steps: list[np.ndarray] = []
        self._ever_read: set[Hashable] = set()

    def add(self, mains: list[pd.DataFrame], train_appliances: Any, chunk_wise: bool) -> None:
        """Take one `partial_fit`'s data. Mains frames hold power, then the extra signals."""
        meters = _by_appliance(list(train_appliances), len(mains))
        appliances = list(dict.fromkeys([*self.appliances, *meters]))
        frames.check_size(sum(map(len, mains)), len(appliances))
        found = []
        for building, frame in enumerate(mains):
            watts = [_watts(meters, name, building) for name in appliances]
            if any(len(w) and len(frame) and _is_naive(w) != _is_naive(frame) for w in watts):
                raise ValueError("Mains and appliances must all have a time zone, or all lack it.")
            found.append(frames.align(frames.columns_of(frame), building, watts))
            self._ever_read |= {n for n, w in zip(appliances, watts, strict=True) if w.count()}
        self._chunks.widen(len(appliances) - len(self.appliances))
        self.appliances = appliances
        for frame, readings in zip(mains, found, strict=True):
            if not len(readings.times):
                continue
            self._note_mains(frame)
            if chunk_wise:
                self._chunks.add(readings)
            else:
                self._chunks.add_whole(readings)
        if not chunk_wise:
            _warn_of_lost_buildings(found, len(appliances))

    def _note_mains(self, frame: pd.DataFrame) -> None:
        self.power_label = self.power_label or frame.columns[0]
        steps = frames.steps_between(frames.timestamps(frame))
        if len(steps) > self._period_votes:
            self._period, self._period_votes = frames.sample_period(steps), len(steps)
        self._first_steps.append(steps[:STEPS_KEPT].copy())

    def to_arrays(self) -> tuple[Recording, np.ndarray]:
        """The mains, and the appliances' mended watts: (samples, appliances), NaN if unknown."""
        mains, watts = self._as_read()  # its copies of the rows are freed before mending
        _warn_of_twins(self.appliances, watts)
        return mains, mend_plugs(mains, watts, self.appliances)

    def _as_read(self) -> tuple[Recording, np.ndarray]:
        parts = self._chunks.joined(self._period)
        n_appliances = len(self.appliances)
        self._check_labels(parts)
        metered = {part.building for part in parts if _labels(part, n_appliances).any()}
        parts = [part for part in parts if part.building in metered]
        if not self._period_votes:
            raise ValueError("Training needs at least two timestamps, to know the sample period.")
        for steps in self._first_steps:
            frames.check_period(steps, self._period, "The mains have", "other training frames have")
        for part in parts:
            # Appliances sampled more slowly than mains would never show a move between states.
            for name, labelled in zip(self.appliances, _labels(part, n_appliances).T, strict=True):
                steps = frames.steps_between(part.times[labelled])
                found_in = f"The readings of {name!r} have"
                frames.check_period(steps, self._period, found_in, "the mains have")
        n_signals = parts[0].values.shape[1] - n_appliances
        parts = [frames.bridge(part, n_signals, self._period) for part in parts]
        return frames.to_recording(parts, n_signals, self._period)

    def _check_labels(self, parts: list[Readings]) -> None:
        learnable = np.zeros(len(self.appliances), bool)
        for part in parts:
            learnable |= _labels(part, len(self.appliances)).any(axis=0)
        if lost := [name for name, ok in zip(self.appliances, learnable, strict=True) if not ok]:
            silent = [name for name in lost if name not in self._ever_read]
            cause = "have no readings" if silent else "and the mains share no timestamp"
            raise ValueError(
                f"{silent or lost} {cause} in any training building. "
                "Check the training window, or leave them out."
            )


def _labels(readings: Readings, n_appliances: int) -> np.ndarray:
    """A mask, (rows, appliances), of the readings that there are."""
    return ~np.isnan(readings.values[:, -n_appliances:])


def _warn_of_lost_buildings(found: list[Readings], n_appliances: int) -> None:
    lost = [readings.building for readings in found if not _labels(readings, n_appliances).any()]
    if 0 < len(lost) < len(found):
        log.warning("Training frames %s have no row with both mains and an appliance", lost)


def _warn_of_twins(appliances: list[Hashable], watts: np.ndarray) -> None:
    totals = np.nansum(watts, axis=0)
    for one, other in combinations(range(len(appliances)), 2):
        if totals[one] == totals[other] > 0 and np.array_equal(
            watts[:, one], watts[:, other], equal_nan=True
        ):
            log.warning(
                "%r and %r have the same readings. NILMTK gives one meter for two appliances "
                "that share it, and for synonyms such as fridge and freezer.",
                appliances[one],
                appliances[other],
            )


def _by_appliance(train_appliances: Any, n_buildings: int) -> dict[Hashable, list[pd.DataFrame]]:
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in train_appliances):
        raise ValueError("The appliances must be a list of (name, list of frames) pairs.")
    meters = {}
    for name, given in train_appliances:
        if name in meters:
            raise ValueError(f"The appliance {name!r} is given twice.")
        meters[name] = frames.as_frames(given, f"The readings of {name!r}")
        if len(meters[name]) != n_buildings:
            raise ValueError(
                f"{name!r} has {len(meters[name])} frames and the mains have {n_buildings}. "
                "Give one of each per building, and an empty frame where one lacks the appliance."
            )
    if not meters:
        raise ValueError("Training needs at least one appliance.")
    return meters


def _watts(meters: dict[Hashable, list[pd.DataFrame]], name: Hashable, building: int) -> pd.Series:
    if name not in meters or meters[name][building].empty:
        return pd.Series(dtype=np.float32)
    return frames.power_column(meters[name][building], repr(name))


def _is_naive(readings: pd.DataFrame | pd.Series) -> bool:
    return readings.index.tz is None
