import numpy as np
import pytest

from nilmtk_crf.boosted.forest import ROWS_STACKED, Forest


def random_forest(n_leaves, rng):
    """Twelve trees of three outputs, from a single leaf to full size."""
    shape = 12, n_leaves - 1
    leaves = rng.integers(np.arange(1, n_leaves), size=shape, dtype=np.int32)
    leaves[np.arange(n_leaves - 1) >= np.linspace(0, n_leaves - 1, 12)[:, None]] = -1
    features = rng.choice(np.int32([0, 2, 3, 5]), shape)
    thresholds = rng.integers(-3, 3, shape).astype(np.float32)
    return Forest(leaves, features, thresholds, rng.random((12, n_leaves), np.float32), 3)


def replayed(forest, table):
    sums = np.zeros((table.shape[1], forest.n_outputs), np.float32)
    for tree, values in enumerate(forest.values):
        leaf_of = np.zeros(table.shape[1], int)
        for split, leaf in enumerate(forest.leaves[tree]):
            above = table[forest.features[tree, split]] > forest.thresholds[tree, split]
            leaf_of[(leaf_of == leaf) & above] = split + 1
        sums[:, tree % forest.n_outputs] += values[leaf_of]
    return sums


@pytest.mark.parametrize("n_rows", [0, 1, ROWS_STACKED + 70])
@pytest.mark.parametrize("n_leaves", [2, 16, 256])
def test_trees_of_any_size_equal_their_splits_made_in_turn(n_leaves, n_rows):
    rng = np.random.default_rng(n_leaves)
    forest = random_forest(n_leaves, rng)
    table = rng.choice(np.float32([*range(-3, 4), np.inf, -np.inf, np.nan]), (6, n_rows))
    np.testing.assert_array_equal(forest.predict(table), replayed(forest, table))
    np.testing.assert_array_equal(forest.predict(list(table)), replayed(forest, table))
