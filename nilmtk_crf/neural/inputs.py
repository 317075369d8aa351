"""What the network is given: mains above its local floor, and its steps, on two scales each."""

import numpy as np

from nilmtk_crf.recording import Recording
from nilmtk_crf.rolling import rolling_max, rolling_min, shifted

FLOOR_SPAN = 3 * 3600  # seconds; whatever is on for longer counts as the floor
LARGE, SMALL = 1000.0, 20.0  # watts
INPUTS_A_SIGNAL = 4


def network_inputs(mains: Recording, per_watt: np.ndarray) -> np.ndarray:
    """(samples, inputs) float32. `per_watt` puts each signal on the scale of watts."""
    lengths, half = mains.lengths, max(round(FLOOR_SPAN / 2 / mains.period), 6)
    columns = []
    for signal, scale in zip(mains.signals.T, per_watt, strict=True):
        x = signal / scale
        floor = rolling_max(rolling_min(x, lengths, half, half), lengths, half, half)
        level, step = x - floor, x - shifted(x, lengths, -1)
        columns += [level / LARGE, np.log1p(level / SMALL) / 2]
        columns += [step / LARGE, np.arcsinh(step / SMALL) / 2]
    return np.column_stack(columns).astype(np.float32, copy=False)
