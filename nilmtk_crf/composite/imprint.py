"""What an appliance adds to mains, which is not what its sub-meter reads.

Meters differ in timing and in the kind of power they read. Subtracting the sub-meter as it is
would leave the appliance's ghost behind.
"""

import numpy as np

from nilmtk_crf.recording import Recording
from nilmtk_crf.rolling import rolling_max, rolling_min, shifted

LAGS = (-1, 0, 1)  # samples by which mains may lead
SPANS = (1, 4, 12)  # samples; short changes show the lag, and long ones the gain despite jitter
LEAST_CHANGE = 20.0  # watts
MOST_CHANGES = 3000  # of each span
RIDGE = 1.0
JITTER = 2  # samples


def imprint(mains: Recording, watts: np.ndarray) -> np.ndarray:
    """The appliance's share of each signal, (samples, signals)."""
    lagged = np.column_stack([shifted(watts, mains.lengths, lag) for lag in LAGS])
    causes, effects = _changes(mains, watts, lagged)
    shares = []
    for number, signal in enumerate(mains.signals.T):
        usual = (np.array(LAGS) == 0) * float(number == 0)
        share = lagged @ _response(causes, effects[:, number], usual)
        shares.append(share + _edge_spikes(signal - share, share, mains.lengths))
    return np.column_stack(shares)


def _changes(
    mains: Recording, watts: np.ndarray, lagged: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Where the appliance's watts change within a run: by how much, and how much the signals do."""
    run = np.repeat(np.arange(len(mains.lengths)), mains.lengths)
    causes, effects = [], []
    for span in SPANS:
        changed = np.abs(watts[span:] - watts[:-span]) > LEAST_CHANGE
        rows = np.flatnonzero(changed & (run[span:] == run[:-span]))
        rows = rows[:: len(rows) // MOST_CHANGES + 1]
        causes.append(lagged[rows + span] - lagged[rows])
        effects.append(mains.signals[rows + span] - mains.signals[rows])
    return np.concatenate(causes, dtype=np.float64), np.concatenate(effects)


def _response(causes: np.ndarray, effect: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """The weights of least absolute error, drawn towards the `usual` ones."""
    response, ridge = usual, RIDGE * np.eye(len(usual))
    floor = 0.02 * np.abs(effect).mean() + 1e-6 if len(effect) else 1
    for _ in range(15):
        weighted = causes.T / np.maximum(np.abs(effect - causes @ response), floor)
        response = np.linalg.solve(weighted @ causes + ridge, weighted @ effect + ridge @ usual)
    return response.astype(np.float32)


def _edge_spikes(rest: np.ndarray, share: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Spikes in the rest that a switch of the appliance explains, had it come early or late."""
    swing = rolling_max(share, lengths, JITTER, JITTER)
    swing -= rolling_min(share, lengths, JITTER, JITTER)
    around = [shifted(rest, lengths, ahead) for ahead in range(-JITTER, JITTER + 1)]
    spikes = rest - np.sort(np.column_stack(around))[:, JITTER]
    return spikes * (np.abs(spikes) < 1.1 * swing)
