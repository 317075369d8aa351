"""LightGBM's trees as arrays, and a kernel that runs them on hundreds of rows at a time.

LightGBM grows a tree leaf by leaf: split `s` sends part of one leaf to the new leaf `s + 1`.
Replaying the splits in order needs no branches, which makes it many times faster than
LightGBM's own walk down each tree for each row.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nilmtk_crf.support.compiling import kernel
from nilmtk_crf.support.params import is_whole
from nilmtk_crf.support.saving import check_array

Table = np.ndarray | Sequence[np.ndarray]  # float32 (features, samples)

ROWS_AT_ONCE = 1536  # their features stay in a core's own cache
ROWS_STACKED = 8 * ROWS_AT_ONCE + 16  # no multiple of a page, or features would share cache lines


@dataclass(frozen=True)
class Forest:
    leaves: np.ndarray  # (trees, splits) the leaf that each split divides; -1 past the last
    features: np.ndarray  # (trees, splits)
    thresholds: np.ndarray  # (trees, splits) rows above it move to the new leaf
    values: np.ndarray  # (trees, splits + 1) by leaf
    n_outputs: int  # tree `t` adds to output `t % n_outputs`

    def __post_init__(self) -> None:
        check_array(self.leaves, "the trees' leaves", (None, None), np.int32)
        n_trees, n_splits = self.leaves.shape
        check_array(self.features, "the trees' features", (n_trees, n_splits), np.int32)
        check_array(self.thresholds, "the trees' thresholds", (n_trees, n_splits), np.float32)
        check_array(self.values, "the trees' values", (n_trees, n_splits + 1), np.float32)
        if (self.leaves < -1).any() or (self.leaves > np.arange(n_splits)).any():
            raise ValueError("a tree splits a leaf that it does not have.")
        if (self.features < 0).any():
            raise ValueError(f"a tree reads feature {self.features.min()}.")
        if not is_whole(self.n_outputs, 1) or n_trees % self.n_outputs:
            raise ValueError(f"{n_trees} trees cannot have {self.n_outputs!r} outputs.")

    def check_features(self, n_features: int) -> None:
        """Refuse trees that would read beyond a table of so many features."""
        if (last := self.features.max(initial=0)) >= n_features:
            raise ValueError(f"the model is damaged: a tree reads feature {last} of {n_features}.")

    @classmethod
    def of(cls, booster: Any, n_leaves: int) -> Forest:
        """The trees of a booster that was trained on float32 without missing values."""
        texts = booster.model_to_string().partition("end of trees")[0].split("\nTree=")[1:]
        leaves = np.full((len(texts), n_leaves - 1), -1, np.int32)
        features, thresholds = np.zeros_like(leaves), np.zeros(leaves.shape)
        values = np.zeros((len(texts), n_leaves), np.float32)
        for t, text in enumerate(texts):
            tree = {k: v.split() for k, _, v in (line.partition("=") for line in text.split("\n"))}
            n_splits = len(tree["leaf_value"]) - 1
            values[t, : n_splits + 1] = tree["leaf_value"]
            features[t, :n_splits] = tree["split_feature"]
            thresholds[t, :n_splits] = tree["threshold"]
            # A left child keeps its parent's leaf number; leaves are written as complements.
            for split, left in reversed(list(enumerate(map(int, tree["left_child"])))):
                leaves[t, split] = ~left if left < 0 else leaves[t, left]
        nearest = thresholds.astype(np.float32)
        below = np.where(nearest > thresholds, np.nextafter(nearest, -np.inf), nearest)
        return cls(leaves, features, below, values, booster.num_model_per_iteration())

    @classmethod
    def join(cls, forests: Sequence[Forest]) -> Forest:
        arrays = zip(
            *((f.leaves, f.features, f.thresholds, f.values) for f in forests), strict=True
        )
        leaves, features, thresholds, values = map(np.concatenate, arrays)
        return cls(leaves, features, thresholds, values, forests[0].n_outputs)

    @classmethod
    def mean(cls, forests: Sequence[Forest]) -> Forest:
        """The mean of forests of one size. Its early rounds are the early rounds of them all."""
        joined = cls.join(forests)
        in_turn = np.arange(joined.n_rounds).reshape(len(forests), -1).T.ravel()
        return replace(joined, values=joined.values / len(forests)).rounds(in_turn)

    @property
    def n_rounds(self) -> int:
        """A round has one tree for each output."""
        return len(self.values) // self.n_outputs

    def rounds(self, which: slice | np.ndarray) -> Forest:
        trees = np.arange(len(self.values)).reshape(-1, self.n_outputs)[which].ravel()
        arrays = self.leaves[trees], self.features[trees], self.thresholds[trees]
        return Forest(*arrays, self.values[trees], self.n_outputs)

    def predict(self, table: Table, rows: np.ndarray | None = None) -> np.ndarray:
        """The summed outputs, (samples, outputs), for all the rows of the table or for these."""
        self.check_features(len(table))
        values = _distinct_bits(self.values)
        split = np.take_along_axis(values, self.leaves, axis=1)
        thresholds = np.where(self.leaves < 0, np.float32(np.inf), self.thresholds)
        used, features = np.unique(self.features, return_inverse=True)
        trees = split, features.reshape(split.shape), thresholds, values
        out = np.zeros((self.n_outputs, len(table[0] if rows is None else rows)), np.float32)
        block = np.empty((len(used), ROWS_STACKED), np.float32)
        for start in range(0, out.shape[1], ROWS_STACKED):
            some = slice(start, start + ROWS_STACKED)
            count = len(out[0, some])
            for feature, into in zip(used.tolist(), block[:, :count], strict=True):
                if rows is None:
                    into[:] = table[feature][some]
                else:
                    table[feature].take(rows[some], out=into, mode="clip")  # "raise" would buffer
            _add(*trees, block, count, out, start)
        return out.T


def _distinct_bits(values: np.ndarray) -> np.ndarray:
    """The values' bits as int32. Those that tie within a tree are moved apart by the least step."""
    bits, ranks = values.view(np.int32).copy(), np.arange(values.shape[1])
    order = bits.argsort(axis=1)
    rising = np.maximum.accumulate(np.take_along_axis(bits, order, axis=1) - ranks, axis=1) + ranks
    np.put_along_axis(bits, order, rising, axis=1)
    return bits


@kernel
def _add(
    split_values: np.ndarray,
    features: np.ndarray,
    thresholds: np.ndarray,
    values: np.ndarray,
    table: np.ndarray,
    n_rows: int,
    out: np.ndarray,
    first: int,
) -> None:
    """A row carries its leaf's value in place of the leaf's number, which saves looking it up."""
    value_of = np.empty(ROWS_AT_ONCE, np.int32)
    as_floats = value_of.view(np.float32)
    for start in range(0, n_rows, ROWS_AT_ONCE):
        count = min(ROWS_AT_ONCE, n_rows - start)
        for tree in range(len(values)):
            value_of[:count] = values[tree, 0]
            for split in range(features.shape[1]):
                old, new = split_values[tree, split], values[tree, split + 1]
                # Flip bits: an `if` would become a masked store, which many AMD cores do slowly.
                change = np.int32(old ^ new)
                feature, threshold = features[tree, split], thresholds[tree, split]
                for i in range(count):  # unsigned indices need no check, so the loop vectorises
                    above = table[feature, np.uint64(start + i)] > threshold
                    value_of[i] ^= change if above & (value_of[i] == old) else np.int32(0)
            output = tree % len(out)
            for i in range(count):
                out[output, np.uint64(first + start + i)] += as_floats[i]
