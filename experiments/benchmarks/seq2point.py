"""What Seq2Point would cost. It takes hours, so a part of its work is timed, and scaled."""

from collections.abc import Sequence

import pandas as pd

from experiments import methods
from experiments.measuring import seconds
from experiments.shipped.material import training_frames
from experiments.tasks import mains_frames

PART, EPOCHS = 30_000, 10


def scaled_seconds(
    homes: Sequence[pd.DataFrame], appliances: list[str], n_test_rows: int
) -> tuple[float, float]:
    """To fit and to predict, from one epoch of one appliance on part of the first home."""
    for part in (homes[0][:2000], homes[0][:PART]):  # the first pays for imports and compilation
        model = methods.make("seq2point {n_epochs: 1, precision: float32}")
        one_epoch = seconds(model.partial_fit, *training_frames([part], appliances[:1]))
        one_pass = seconds(model.disaggregate_chunk, mains_frames(part))
    labels = sum(home[name].count() for home in homes for name in appliances if name in home)
    predictions = len(appliances) * n_test_rows
    return one_epoch * EPOCHS * labels / len(part), one_pass * predictions / len(part)
