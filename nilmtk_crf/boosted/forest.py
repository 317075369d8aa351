"""LightGBM's trees as arrays, and a kernel that runs them on hundreds of rows at a time.

LightGBM grows a tree leaf by leaf: split `s` sends part of one leaf to the new leaf `s + 1`.
Replaying the splits in order needs no branches, which makes it many times faster than
LightGBM's own walk down each tree for each row.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nilmtk_crf.support.compiling import kernel
from nilmtk_crf.support.params import is_whole
from nilmtk_crf.support.saving import check_array

Table = np.ndarray | Sequence[np.ndarray]  # float32 (features, samples)

ROWS_AT_ONCE = 512
ROWS_STACKED = 16 * ROWS_AT_ONCE + 16  # no power of two, or features would share cache lines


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
    def of(cls, booster: Any, n_leaves: int) -> "Forest":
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
    def join(cls, forests: Sequence["Forest"]) -> "Forest":
        arrays = zip(
            *((f.leaves, f.features, f.thresholds, f.values) for f in forests), strict=True
        )
        leaves, features, thresholds, values = map(np.concatenate, arrays)
        return cls(leaves, features, thresholds, values, forests[0].n_outputs)

    def predict(self, table: Table) -> np.ndarray:
        """The summed outputs, (samples, outputs)."""
        self.check_features(len(table))
        out = np.empty((len(table[0]), self.n_outputs), np.float32)
        for start in range(0, len(out), ROWS_STACKED):
            block = np.array([column[start : start + ROWS_STACKED] for column in table], np.float32)
            sums = np.zeros((self.n_outputs, block.shape[1]), np.float32)
            _add(self.leaves, self.features, self.thresholds, self.values, block, sums)
            out[start : start + ROWS_STACKED] = sums.T
        return out


@kernel
def _add(
    leaves: np.ndarray,
    features: np.ndarray,
    thresholds: np.ndarray,
    values: np.ndarray,
    table: np.ndarray,
    out: np.ndarray,
) -> None:
    leaf_of = np.empty(ROWS_AT_ONCE, np.int32)
    for start in range(0, table.shape[1], ROWS_AT_ONCE):
        count = min(ROWS_AT_ONCE, table.shape[1] - start)
        for tree in range(len(values)):
            leaf_of[:] = 0
            for split in range(leaves.shape[1]):
                leaf, threshold = leaves[tree, split], thresholds[tree, split]
                if leaf < 0:
                    break
                column = table[features[tree, split], start : start + count]
                for i in range(count):
                    moves = (leaf_of[i] == leaf) & (column[i] > threshold)
                    leaf_of[i] = np.int32(split + 1) if moves else leaf_of[i]
            sums, own = out[tree % len(out), start : start + count], values[tree]
            for i in range(count):
                sums[i] += own[np.uint32(leaf_of[i])]
