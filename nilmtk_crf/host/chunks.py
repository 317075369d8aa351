"""Chunks of training data, joined again into buildings. API does not say whose a chunk is."""

import hashlib
from dataclasses import replace
from itertools import pairwise

import numpy as np

from nilmtk_crf.dropouts import longest_dropout
from nilmtk_crf.host.frames import GAP_PERIODS, Readings


class Chunks:
    def __init__(self) -> None:
        self._stretches: list[list[Readings]] = []  # chunks known to follow one another
        self._latest: dict[int, list[Readings]] = {}  # by a frame's position in its call
        self._digests: set[bytes] = set()

    def add(self, chunk: Readings) -> None:
        """Store a chunk, less any rows that it repeats."""
        # Homes share timestamps, so only the content tells a replay from another home.
        if (digest := _digest(chunk)) in self._digests:
            return
        self._digests.add(digest)
        stretch = self._latest.get(chunk.building)
        if stretch and (repeated := _repeated_rows(stretch[-1], chunk)):
            if repeated < len(chunk.times):
                stretch.append(chunk.rows(slice(repeated, None)))
        else:
            self.add_whole(chunk)

    def add_whole(self, readings: Readings) -> None:
        """Store rows that continue no others."""
        self._stretches.append([readings])
        self._latest[readings.building] = self._stretches[-1]

    def widen(self, n_new: int) -> None:
        """Give the stored chunks a column of NaN for each appliance that they did not list."""
        for stretch in self._stretches if n_new else []:
            for i, chunk in enumerate(stretch):
                values = np.pad(chunk.values, [(0, 0), (0, n_new)], constant_values=np.nan)
                stretch[i] = replace(chunk, values=values)

    def joined(self, period: float) -> list[Readings]:
        """Each stretch as one, in the order of the buildings.

        A building is its frame's position in the call. Where every call has had only a first
        frame, as in API, the buildings are told apart by their times.
        """
        parts = sorted(map(_joined, self._stretches), key=lambda part: part.building)
        if self._latest.keys() != {0}:
            return parts
        overlapping = any(len(stretch) > 1 for stretch in self._stretches) or any(
            before.times[-1] == after.times[0] for before, after in pairwise(parts)
        )
        changes = [not _same_home(*pair, period, overlapping) for pair in pairwise(parts)]
        buildings = np.cumsum([0, *changes]).tolist()
        return [replace(part, building=n) for part, n in zip(parts, buildings, strict=True)]


def _same_home(before: Readings, after: Readings, period: float, overlapping: bool) -> bool:
    """`overlapping` says that a home's next chunk starts on its last row, as in API."""
    step = (after.times[0] - before.times[-1]) / 1e9 / period
    if step <= 0:
        return bool(step == 0)
    if overlapping and step <= GAP_PERIODS:
        return False
    earlier, later = (np.isnan(part.values).all(axis=0) for part in (before, after))
    same_plugs = np.array_equal(earlier, later)
    return bool(same_plugs and step <= longest_dropout(period) + GAP_PERIODS)


def _repeated_rows(last: Readings, chunk: Readings) -> int:
    """How many rows a chunk begins with that the last one ended with."""
    tail = last.rows(last.times >= chunk.times[0])
    head = chunk.rows(slice(len(tail.times)))
    same_times = np.array_equal(tail.times, head.times)
    same = same_times and np.array_equal(tail.values, head.values, equal_nan=True)
    return len(tail.times) if same else 0


def _digest(chunk: Readings) -> bytes:
    """The same for a replay, even once later chunks have brought more appliances."""
    digest = hashlib.blake2b(chunk.times.tobytes())
    for position, column in enumerate(chunk.values.T):
        if not np.isnan(column).all():
            digest.update(bytes([position]) + column.tobytes())
    return digest.digest()


def _joined(chunks: list[Readings]) -> Readings:
    if len(chunks) == 1:
        return chunks[0]
    times = np.concatenate([chunk.times for chunk in chunks])
    return replace(chunks[0], times=times, values=np.concatenate([c.values for c in chunks]))
