"""Transition scores that depend on the step in mains: appliances switch when mains moves."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from nilmtk_crf.rolling import shifted

# Steps fall into kinds by sign and size: 2 W apart near zero, and 18% apart from about 30 W.
LINEAR_WATTS, KINDS_PER_E_FOLD, KINDS_EACH_WAY = 10.0, 6, 40
N_KINDS = 2 * KINDS_EACH_WAY + 1
PSEUDO_MOVES = 2.0  # from each state, at each kind of step
WEIGHT = 0.2  # counted frequencies enter in part only: the trees see the steps too


def step_kinds(power: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The kind of the largest step within one sample of each, since meters' clocks differ."""
    steps = largest = power - shifted(power, lengths, -1)
    for ahead in (-1, 1):
        near = shifted(steps, lengths, ahead)
        largest = np.where(np.abs(near) > np.abs(largest), near, largest)
    kinds = np.rint(KINDS_PER_E_FOLD * np.arcsinh(largest / LINEAR_WATTS))
    return (kinds.clip(-KINDS_EACH_WAY, KINDS_EACH_WAY) + KINDS_EACH_WAY).astype(np.uint8)


def transition_scores(moves: np.ndarray) -> np.ndarray:
    """From counts (kinds, states, states), the weighted log chance of each move at each kind."""
    moves = gaussian_filter1d(moves.astype(np.float64), 1, axis=0)
    stays = np.eye(moves.shape[1], dtype=bool)
    # A state seldom seen at a kind of step is taken to switch there as often as all states do.
    switching = (moves[:, ~stays].sum(axis=1) + 0.5) / (moves.sum(axis=(1, 2)) + 1)
    switching = switching[:, None, None]
    moves += PSEUDO_MOVES * np.where(stays, 1 - switching, switching / (len(stays) - 1))
    return WEIGHT * np.log(moves / moves.sum(axis=2, keepdims=True))
