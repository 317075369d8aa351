"""What the network is given: mains above its floor, split by how long loads last, and its steps."""

import numpy as np

from nilmtk_crf.recording import Recording
from nilmtk_crf.rolling import rolling_max, rolling_min, shifted

# Seconds. What is left of mains without the loads that last less than each; the last is the floor.
SPANS = (300, 720, 2400, 3 * 3600)
LARGE, SMALL = 1000.0, 20.0  # watts
INPUTS_A_SIGNAL = 4 + 2 * len(SPANS)


def network_inputs(mains: Recording, per_watt: np.ndarray) -> np.ndarray:
    """(samples, inputs) float32. `per_watt` puts each signal on the scale of watts."""
    lengths, amounts = mains.lengths, []
    for signal, scale in zip(mains.signals.T, per_watt, strict=True):
        rest = x = signal / scale
        for least, span in enumerate(SPANS, 1):
            half = max(round((span / mains.period - 1) / 2), least)
            longer = rolling_max(rolling_min(x, lengths, half, half), lengths, half, half)
            amounts.append(rest - longer)
            rest = longer
        amounts += [x - rest, x - shifted(x, lengths, -1)]
    # Each on two scales, so that a heater can be measured and a motor is not lost beside it.
    columns = [own for x in amounts for own in (x / LARGE, np.arcsinh(x / SMALL) / 3)]
    return np.column_stack(columns).astype(np.float32, copy=False)
