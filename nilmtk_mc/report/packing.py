"""Long series of watts, packed to fit a page. `assets/traces.js` unpacks them.

Time is cut into bins. Each series keeps its highest and lowest watts in each bin, one byte each,
so no peak is lost. A bin is one sample if there is room. If not, bins are widened, but far less
in the spans that the reader is sent to.
"""

import base64
import math
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

KNEE = 40  # watts: levels are evenly spaced below about this, and by a constant ratio above
LEVELS = 252  # rounding at both ends may add two; the byte 0 means no reading
MOST_VALUES_PER_BYTE = 4  # bounds the browser's memory where data compresses very well
FOCUS_GAIN = 32  # how many times finer the bins are in focus


class Packed(NamedTuple):
    bin_seconds: int
    focus_seconds: int
    edges: str  # for each bin, the seconds since the last one ended and then its own
    traces: list[dict[str, Any]]

    def n_bytes(self) -> int:
        return len(self.edges) + len(str(self.traces))


def pack(
    seconds: np.ndarray, period: int, series: Sequence[np.ndarray], focus: np.ndarray, room: int
) -> Packed:
    """The series in at most `room` bytes, unless even one bin needs more.

    `seconds` rise from 0. `focus` is a mask of those rows, and each series has a value for each.
    """
    width = math.ceil(len(seconds) * len(series) / (MOST_VALUES_PER_BYTE * room))
    while True:
        coarse, fine = width * period, math.ceil(width / FOCUS_GAIN) * period
        firsts = _first_rows(seconds, np.where(focus, fine, coarse))
        edges = np.column_stack([seconds[firsts], seconds[np.r_[firsts[1:] - 1, -1]] + period])
        steps = np.diff(edges.ravel(), prepend=0).astype("<u4").reshape(-1, 2)
        # Equal bytes compress best side by side.
        planes = steps.view(np.uint8).T
        packed = Packed(coarse, fine, _text(planes), [_trace(own, firsts) for own in series])
        if packed.n_bytes() <= room or fine > seconds[-1]:
            return packed
        # Wider bins compress less well, and the first widening doubles the values in each.
        width = math.ceil(max(width, 2) * 1.3 * packed.n_bytes() / room)


def _first_rows(seconds: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """The row at which each bin begins."""
    return np.flatnonzero(np.diff(seconds // widths, prepend=-1) | np.diff(widths, prepend=0))


def _trace(watts: np.ndarray, firsts: np.ndarray) -> dict[str, Any]:
    """A byte stands for `KNEE * sinh((byte - zero) * step)` watts."""
    watts = np.where(np.isfinite(watts), watts, np.nan).astype(np.float32, copy=False)
    if len(firsts) == len(watts):
        highs = lows = np.arcsinh(watts / KNEE)
    else:
        highs, lows = (np.arcsinh(f.reduceat(watts, firsts) / KNEE) for f in (np.fmax, np.fmin))
    bottom, top = float(np.fmin.reduce(lows, initial=0)), float(np.fmax.reduce(highs, initial=0))
    step = max((top - bottom) / LEVELS, 0.5 / KNEE)  # finer levels would only store noise
    zero = 1 + math.ceil(-bottom / step)

    def as_bytes(values: np.ndarray) -> np.ndarray:
        return np.fmax(np.rint(values / step) + zero, 0).astype(np.uint8)  # NaN becomes 0

    tops = as_bytes(highs)
    drops = "" if lows is highs else _text(tops - as_bytes(lows))
    return {"knee": KNEE, "step": step, "zero": zero, "highs": _text(tops), "drops": drops}


def _text(values: np.ndarray) -> str:
    # Appliances rest for long, so coding runs alone is about as small as a search, and quicker.
    deflate = zlib.compressobj(strategy=zlib.Z_RLE)
    return base64.b64encode(deflate.compress(values.tobytes()) + deflate.flush()).decode()
