"""LightGBM's trees as arrays, which run many times faster than in LightGBM itself.

LightGBM grows a tree leaf by leaf: split `s` sends part of one leaf to the new leaf `s + 1`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nilmtk_crf.boosted.leaves import GROUP, LANES, add_trees
from nilmtk_crf.support.params import is_whole
from nilmtk_crf.support.saving import check_array

Table = np.ndarray | Sequence[np.ndarray]  # float32 (features, samples)

ROWS_AT_ONCE = 129 * LANES  # an odd multiple, or features would compete for one part of the cache
CACHE_LINE = 64  # bytes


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
        lefts, values = self._from_left_to_right()
        used, features = np.unique(self.features, return_inverse=True)
        trees = lefts, features.reshape(self.features.shape), self.thresholds, values
        block = _aligned_zeros(len(used), ROWS_AT_ONCE)
        out = np.empty((len(table[0]), self.n_outputs), np.float32)
        for start in range(0, len(out), ROWS_AT_ONCE):
            count = min(ROWS_AT_ONCE, len(out) - start)
            for column, feature in zip(block, used, strict=True):
                column[:count] = table[feature][start : start + count]
            sums = _aligned_zeros(self.n_outputs, count + -count % LANES)
            add_trees(*trees, block, sums)
            out[start : start + count] = sums[:, :count].T
        return out

    def _from_left_to_right(self) -> tuple[np.ndarray, np.ndarray]:
        """The leaves on each split's left, and their values, as `add_trees` takes them."""
        n_trees, n_splits = self.leaves.shape
        trees, n_groups = np.arange(n_trees), n_splits // GROUP + 1
        is_split = np.minimum.accumulate(self.leaves >= 0, axis=1)
        # How many leaves each leaf has become in the end, and how many are on each split's left.
        sizes, on_left = np.ones(self.values.shape, int), np.zeros(self.leaves.shape, int)
        for split, leaf in reversed(list(enumerate(self.leaves.T))):
            on_left[:, split] = sizes[trees, leaf] * is_split[:, split]
            sizes[trees, leaf] += sizes[:, split + 1] * is_split[:, split]
        # Leaves that no split makes stay where they are, to the right of all others.
        places = np.tile(np.arange(n_splits + 1), (n_trees, 1))
        for split, leaf in enumerate(self.leaves.T):
            place = places[trees, leaf] + on_left[:, split]
            np.copyto(places[:, split + 1], place, where=is_split[:, split])
        values = np.zeros((n_trees, n_groups * GROUP), np.float32)
        np.put_along_axis(values, places, self.values, axis=1)

        stop = places[:, None, 1:] - GROUP * np.arange(n_groups)[:, None]
        first = stop - on_left[:, None]
        lefts = (2**GROUP >> first.clip(0, GROUP)) - (2**GROUP >> stop.clip(0, GROUP))
        return lefts.astype(np.int32), values.reshape(n_trees, n_groups, GROUP)


def _aligned_zeros(n_rows: int, n_columns: int) -> np.ndarray:
    """float32 that begins where a line of the processor's cache does."""
    spare = np.zeros(n_rows * n_columns + CACHE_LINE, np.float32)
    start = -spare.ctypes.data % CACHE_LINE // spare.itemsize
    return spare[start : start + n_rows * n_columns].reshape(n_rows, n_columns)
