"""Feature templates. A feature is the exact readings of one signal at a template's offsets."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from nilmtk_crf.support.params import is_whole

Template = tuple[int, ...]  # offsets from the current sample
Lookup = Callable[[tuple[int, Template], np.ndarray], np.ndarray]

UNKNOWN = -1
MAX_TEMPLATES = 64
MAX_OFFSET = 64
LARGEST_READING = 2**30  # the integers beyond stand for places outside the sequence


def _reaching_back(samples: int) -> tuple[Template, ...]:
    return tuple(tuple(range(-reach, 1)) for reach in range(samples + 1))


TABLE_1 = {1: _reaching_back(8), 2: _reaching_back(2), 3: _reaching_back(5)}


def are_templates(value: Any) -> bool:
    """Whether a user's value names a column of Table 1, or lists distinct sets of offsets."""
    if is_whole(value, 1):
        return value in TABLE_1
    if not _is_short_list(value, MAX_TEMPLATES):
        return False
    return all(map(_is_template, value)) and len(set(map(frozenset, value))) == len(value)


def _is_template(value: Any) -> bool:
    return _is_short_list(value, MAX_OFFSET) and all(
        is_whole(offset, -MAX_OFFSET) and offset <= MAX_OFFSET for offset in value
    )


def _is_short_list(value: Any, longest: int) -> bool:
    return isinstance(value, list | tuple) and 0 < len(value) <= longest


@dataclass(frozen=True)
class Vocabulary:
    """The features kept in training, as a trie.

    A template's features are found one offset at a time: a key is the number of the shorter
    feature and one more reading. Templates that start alike, as Table 1's do, share that work.
    """

    templates: list[Template]  # each with its latest offset first
    keys: dict[tuple[int, Template], np.ndarray]  # sorted, by (signal, offsets so far)

    @classmethod
    def learn(
        cls,
        readings: np.ndarray,
        lengths: np.ndarray,
        templates: Sequence[Sequence[int]],
        min_count: int,
    ) -> Self:
        """Keep the features that occur at least `min_count` times, whatever their labels."""
        keys = {}

        def keep_common(node: tuple[int, Template], found: np.ndarray) -> np.ndarray:
            # A rare feature only has rarer extensions, so the cut can be made at every step.
            distinct, counts = np.unique(found[found >= 0], return_counts=True)
            keys[node] = distinct[counts >= min_count]
            return keys[node]

        ordered = [tuple(sorted(map(int, set(offsets)), reverse=True)) for offsets in templates]
        _walk(readings, lengths, ordered, keep_common)
        return cls(ordered, keys)

    def __len__(self) -> int:
        return sum(len(keys) for node, keys in self.keys.items() if node[1] in self.templates)

    def features(self, readings: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Each sample's feature numbers, (samples, signals * templates); UNKNOWN if not kept."""
        return _walk(readings, lengths, self.templates, lambda node, _: self.keys[node])


def _walk(
    readings: np.ndarray, lengths: np.ndarray, templates: list[Template], kept_keys: Lookup
) -> np.ndarray:
    """Feature numbers of integer `readings`, (samples, signals)."""
    position = np.arange(len(readings)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    remaining = np.repeat(lengths, lengths) - 1 - position
    features = np.empty((len(readings), readings.shape[1] * len(templates)), np.int32)
    column = first_number = 0
    for signal in range(readings.shape[1]):
        # The numbers along the latest template's path; sorted templates share the most of it.
        path: list[tuple[Template, np.ndarray, int]] = [((), np.zeros(len(readings), np.int32), 1)]
        for template in sorted(templates):
            path = [step for step in path if step[0] == template[: len(step[0])]]
            for offset in template[len(path) - 1 :]:
                offsets, numbers, _ = path[-1]
                shifted = _shifted(readings[:, signal], offset, position, remaining)
                found = (numbers.astype(np.int64) << 32) + (shifted + 2**31)
                keys = kept_keys((signal, (*offsets, offset)), found)
                path.append(((*offsets, offset), places_in(keys, found), len(keys)))
            _, numbers, n_kept = path[-1]
            features[:, column] = np.where(numbers == UNKNOWN, UNKNOWN, first_number + numbers)
            column, first_number = column + 1, first_number + n_kept
    return features


def _shifted(
    readings: np.ndarray, offset: int, position: np.ndarray, remaining: np.ndarray
) -> np.ndarray:
    """The reading at an offset, or a placeholder for its distance outside the sequence."""
    outside = abs(offset) - (position if offset < 0 else remaining)
    return np.where(outside > 0, LARGEST_READING + outside, np.roll(readings, -offset))


def places_in(keys: np.ndarray, found: np.ndarray) -> np.ndarray:
    """Where each of `found` is in the sorted `keys`, or UNKNOWN."""
    if not len(keys):
        return np.full(len(found), UNKNOWN, np.int32)
    places = np.minimum(np.searchsorted(keys, found), len(keys) - 1).astype(np.int32)
    places[keys[places] != found] = UNKNOWN
    return places
