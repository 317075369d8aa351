"""Mains quantities besides power, such as current."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import pandas as pd

from nilmtk_crf.host import frames
from nilmtk_crf.host.params import Param

LABELS = {"current": ("current", ""), "reactive": frames.REACTIVE, "apparent": frames.APPARENT}

PARAMS = {
    "extra_signals": Param(
        (),
        f"a list of names from {list(LABELS)}",
        lambda v: isinstance(v, list | tuple) and all(name in LABELS for name in v),
    ),
    "signal_source": Param(None, "a dict", lambda v: isinstance(v, Mapping)),
}


def mains_signals(
    frame: pd.DataFrame, prefer: Hashable, names: Sequence[str], source: Any
) -> pd.DataFrame:
    """A frame on the same index: the power column under its own label, then each named signal."""
    extra = [LABELS[name] for name in names]
    if frame.empty:
        return pd.DataFrame(index=frame.index, columns=range(1 + len(extra)), dtype="float32")
    labels = [frames.power_label(frame, "the mains", prefer, extra), *extra]
    return frame.iloc[:, [list(frame.columns).index(label) for label in labels]]
