from dataclasses import replace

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


def random_table(n_rows, rng):
    return rng.choice(np.float32([*range(-3, 4), np.inf, -np.inf, np.nan]), (6, n_rows))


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
    table = random_table(n_rows, rng)
    np.testing.assert_array_equal(forest.predict(table), replayed(forest, table))
    np.testing.assert_array_equal(forest.predict(list(table)), replayed(forest, table))


@pytest.mark.parametrize("values", [[0.0], [0.0, -0.0], [0.25, -0.25, 0.0]])
def test_leaves_of_equal_value_stay_apart(values):
    rng = np.random.default_rng(0)
    forest = random_forest(16, rng)
    tied = np.where(rng.random((12, 16)) < 0.7, rng.choice(values, (12, 16)), forest.values)
    forest, table = replace(forest, values=np.float32(tied)), random_table(500, rng)
    np.testing.assert_allclose(forest.predict(table), replayed(forest, table), atol=1e-5)


def test_chosen_rows_get_what_they_get_among_all():
    rng = np.random.default_rng(0)
    forest, table = random_forest(16, rng), random_table(2 * ROWS_STACKED, rng)
    rows = np.flatnonzero(rng.random(table.shape[1]) < 0.7)
    np.testing.assert_array_equal(forest.predict(table, rows), replayed(forest, table)[rows])


def test_a_mean_of_forests_begins_with_the_first_round_of_each():
    rng = np.random.default_rng(0)
    forests, table = [random_forest(16, rng) for _ in range(3)], random_table(50, rng)
    mean = Forest.mean(forests)
    for rounds in (1, 4):
        expected = np.mean([replayed(own.rounds(slice(rounds)), table) for own in forests], axis=0)
        np.testing.assert_allclose(mean.rounds(slice(3 * rounds)).predict(table), expected, 1e-5)
