"""Importance sampling of blocks of rows. Most rows are plainly off, and teach the trees nothing."""

import numpy as np

BLOCK = 2  # consecutive rows: the fewest with a transition, since neighbours repeat each other
FLOOR = 0.1  # of the mean importance: every block keeps some chance


def sample_blocks(
    importance: np.ndarray, n_rows: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A mask of about `n_rows` rows, and for each the weight that keeps sums unbiased."""
    if len(importance) <= n_rows:
        return np.ones(len(importance), bool), np.ones(len(importance), np.float32)
    worth = np.add.reduceat(importance, np.arange(0, len(importance), BLOCK), dtype=np.float64)
    worth += FLOOR * worth.mean() + 1e-12
    wanted = n_rows / BLOCK
    chances = worth / worth.sum() * wanted
    for _ in range(8):  # what the certain blocks cannot use goes to the others
        chances = np.minimum(chances * wanted / chances.sum(), 1)
    drawn = rng.random(len(chances)) < chances
    keep = np.repeat(drawn, BLOCK)[: len(importance)]
    return keep, np.repeat(1 / chances[drawn], BLOCK)[: keep.sum()].astype(np.float32)
