"""The rows a model trains on, gathered from one call or from many chunks."""

import hashlib
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from nilmtk_crf.host import frames
from nilmtk_crf.host.frames import Readings
from nilmtk_crf.recording import Recording


class TrainingSet:
    def __init__(self) -> None:
        self.appliances: list[Hashable] = []
        self._stretches: list[list[Readings]] = []  # chunks known to follow one another
        self._digests: set[bytes] = set()
        self._period = float("inf")
        self._period_votes = 0
        self._previews: list[pd.DataFrame] = []
        self._ever_read: set[Hashable] = set()

    def add(self, mains: list[pd.DataFrame], train_appliances: Any, chunk_wise: bool) -> None:
        """Take one `partial_fit`'s data. Mains frames hold power, then the extra signals."""
        meters = _by_appliance(train_appliances, len(mains))
        if self.appliances and set(meters) != set(self.appliances):
            raise ValueError(f"This chunk has {list(meters)}; earlier ones had {self.appliances}.")
        appliances = self.appliances or list(meters)
        found = []
        for building, frame in enumerate(mains):
            watts = [_watts(meters[name][building], name) for name in appliances]
            if any(len(w) and len(frame) and _is_naive(w) != _is_naive(frame) for w in watts):
                raise ValueError("Mains and appliances must all have a time zone, or all lack it.")
            signals = [frame.iloc[:, position] for position in range(frame.shape[1])]
            found.append(frames.align(signals + watts, building))
            self._ever_read |= {n for n, w in zip(appliances, watts, strict=True) if w.count()}
        self.appliances = appliances
        for frame, readings in zip(mains, found, strict=True):
            if len(readings.times):
                self._note_period(frame)
                if chunk_wise:
                    self._add_chunk(readings, alone=len(mains) == 1)
                else:
                    self._stretches.append([readings])

    def _note_period(self, frame: pd.DataFrame) -> None:
        steps = frames.steps_between(frame)
        if len(steps) > self._period_votes:
            self._period, self._period_votes = frames.sample_period(steps), len(steps)
        self._previews.append(pd.DataFrame(index=frame.index[:1000].copy(deep=True)))

    def _add_chunk(self, chunk: Readings, alone: bool) -> None:
        # Homes share timestamps, so only the content tells a replay from another home.
        digest = hashlib.blake2b(chunk.times.tobytes() + chunk.values.tobytes()).digest()
        if digest in self._digests:
            return
        self._digests.add(digest)
        if not self._stretches:
            self._stretches.append([chunk])
            return
        last = self._stretches[-1][-1]
        shared = last.rows(last.times >= chunk.times[0])
        head = chunk.rows(slice(len(shared.times)))
        overlaps = np.array_equal(shared.times, head.times) and len(shared.times) > 0
        if overlaps and np.array_equal(shared.values, head.values):
            rest = replace(chunk.rows(slice(len(shared.times), None)), building=last.building)
            self._stretches[-1] += [rest] if len(rest.times) else []
        else:
            went_back = chunk.times[0] < last.times[-1]
            building = last.building + went_back if alone else chunk.building
            self._stretches.append([replace(chunk, building=int(building))])

    def to_arrays(self) -> tuple[Recording, np.ndarray]:
        """The mains, and the appliances' watts as (samples, appliances)."""
        if not self._stretches:
            silent = [name for name in self.appliances if name not in self._ever_read]
            cause = f"{silent} have no readings" if silent else "they share no timestamp"
            raise ValueError(
                f"No training row has both mains and every appliance: {cause}. "
                "Check the training window."
            )
        if not self._period_votes:
            raise ValueError("Training needs at least two timestamps, to know the sample period.")
        for preview in self._previews:
            frames.check_period(preview, self._period, "other training frames have")
        parts = [_joined(stretch) for stretch in self._stretches]
        return frames.to_recording(
            parts, parts[0].values.shape[1] - len(self.appliances), self._period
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
                "Give one of each per building."
            )
    if not meters:
        raise ValueError("Training needs at least one appliance.")
    return meters


def _watts(frame: pd.DataFrame, name: Hashable) -> pd.Series:
    if frame.empty:
        return pd.Series(dtype=np.float32)
    return frame.iloc[:, list(frame.columns).index(frames.power_label(frame, repr(name)))]


def _is_naive(readings: pd.DataFrame | pd.Series) -> bool:
    return readings.index.tz is None


def _joined(chunks: Sequence[Readings]) -> Readings:
    if len(chunks) == 1:
        return chunks[0]
    times = np.concatenate([chunk.times for chunk in chunks])
    return replace(chunks[0], times=times, values=np.concatenate([c.values for c in chunks]))
