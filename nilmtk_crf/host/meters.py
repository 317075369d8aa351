"""Reading a meter of an open NILMTK file."""

import math
from collections.abc import Hashable, Iterable, Sequence
from functools import reduce

import numpy as np
import pandas as pd
from nilmtk import ElecMeter, MeterGroup, TimeFrame

from nilmtk_crf.host import frames
from nilmtk_crf.host.repairs import query_terms
from nilmtk_crf.support.quiet import quiet

type Meter = ElecMeter | MeterGroup


def parts(meter: Meter) -> list[ElecMeter]:
    """The single meters whose readings add up to this one's."""
    return meter.meters if isinstance(meter, MeterGroup) else [meter]


def stored_readings(part: ElecMeter, span: TimeFrame) -> pd.DataFrame:
    """All that one meter recorded in a span, in time order."""
    with quiet():
        return part.store.store.select(part.key, query_terms(span)).sort_index()


def period_means(
    legs: Iterable[tuple[ElecMeter, pd.DataFrame]], period: int, labels: Sequence[Hashable]
) -> pd.DataFrame:
    """The sum of these meters' stored readings, on the grid on which API would load them.

    It has those of the columns `labels` that the meters have.
    """
    means = []
    for part, readings in legs:
        columns = {frames.standard_label(label): column for label, column in readings.items()}
        had = {label: columns[label] for label in labels if label in columns}
        wanted = pd.DataFrame(had, readings.index)
        own = wanted[~wanted.index.duplicated()].resample(f"{period}s").mean()
        means.append(own.ffill(limit=math.ceil(part.device["max_sample_period"] / period)))
    total = reduce(lambda left, right: left.add(right, fill_value=0), means)
    return total[[label for label in dict.fromkeys(labels) if label in total]].astype(np.float32)
