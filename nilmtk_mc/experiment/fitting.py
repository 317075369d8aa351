"""Training anyone's Disaggregator on buildings that have different plugs, and asking it for watts.

Our models take a plug's missing rows as they come. Others are given what they can use.
"""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
import pandas as pd
from nilmtk.disaggregate import CO, FHMMExact, Mean

from nilmtk_crf.host import frames
from nilmtk_crf.support.quiet import quiet
from nilmtk_mc.experiment.buildings import Building
from nilmtk_mc.experiment.methods import extra_signals, is_ours

log = logging.getLogger(__name__)

LEAST_KEPT = 0.9  # of an appliance's rows, when it is trained together with others
PLUG_COLUMNS = pd.MultiIndex.from_tuples([frames.ACTIVE], names=["physical_quantity", "type"])


def fit(
    model: Any,
    another: Callable[[], Any],
    buildings: Sequence[Building],
    appliances: list[str],
    chunk_size: int | None,
) -> list[Any]:
    """Train `model`. Returns it, and the models from `another` that some appliances needed."""
    if getattr(model, "load_model_path", None):
        return [model]
    if is_ours(model) or _learns_from_plugs_alone(model):
        _train(model, buildings, appliances, chunk_size)
        return [model]
    groups = _groups(buildings, appliances)
    if len(groups) > 1:
        if getattr(model, "save_model_path", None):
            raise ValueError(
                f"it needs a model for each of {groups}, so it cannot save to one path"
            )
        name = getattr(model, "MODEL_NAME", type(model).__name__)
        log.warning("the plugs cover different rows, so %s trains on each of %s", name, groups)
    models = [model, *(another() for _ in groups[1:])]
    for own, group in zip(models, groups, strict=True):
        complete = [building.rows(_complete(building, group)) for building in buildings]
        _train(own, [building for building in complete if len(building)], group, chunk_size)
    return models


def predict(models: Sequence[Any], building: Building, appliances: list[str]) -> np.ndarray:
    """Watts at every row of the building, as float32 (rows, appliances)."""
    watts: dict[str, np.ndarray] = {}
    for model in models:
        with _contained(model):
            table = pd.concat(model.disaggregate_chunk([_mains(model, building)]))
        if len(table) < len(building):
            raise ValueError(f"it predicted {len(table)} rows for {len(building)} rows of mains")
        # As in API, rows go by position, and a network's padding is cut off.
        watts |= {name: np.ravel(table[name])[: len(building)] for name in table.columns}
    for name in appliances:
        if name not in watts:
            raise ValueError(f"it predicted {list(watts)}, and not {name!r}")
        if pd.isna(watts[name]).any():
            raise ValueError(f"its prediction for {name!r} has NaN")
    return np.array([watts[name] for name in appliances], np.float32).T


def training_frames(
    model: Any, buildings: Sequence[Building], appliances: list[str]
) -> tuple[list[pd.DataFrame], list[tuple[str, list[pd.DataFrame]]]]:
    """The two arguments of `partial_fit`. A missing plug is an empty frame."""
    mains = [_mains(model, building) for building in buildings]
    if not is_ours(model):  # they concatenate buildings, which would part two types of power
        mains = [frame.set_axis(mains[0].columns, axis=1) for frame in mains]
    return mains, [(name, [_plug(building, name) for building in buildings]) for name in appliances]


def _train(
    model: Any, buildings: Sequence[Building], appliances: list[str], chunk_size: int | None
) -> None:
    with _contained(model):
        if not (chunk_size and getattr(model, "chunk_wise_training", False)):
            model.partial_fit(*training_frames(model, buildings, appliances))
            return
        # As in API, a network sees every chunk once in each epoch.
        epochs = getattr(model, "n_epochs", 1)
        if hasattr(model, "n_epochs"):
            model.n_epochs = 1
        for epoch in range(epochs):
            for chunk in _chunks(buildings, chunk_size):
                names = (
                    appliances if is_ours(model) else [a for a in appliances if a in chunk.plugs]
                )
                model.partial_fit(*training_frames(model, [chunk], names), current_epoch=epoch)
        if is_ours(model):
            model.disaggregate_chunk([])  # it fits at its first use, which is no time to predict


def _chunks(buildings: Sequence[Building], size: int) -> Iterator[Building]:
    for building in buildings:
        for start in range(0, len(building) - 1, size):
            yield building.rows(slice(start, start + size + 1))  # a row shared, as in API


def _learns_from_plugs_alone(model: Any) -> bool:
    """These never pair a plug's rows with those of mains or of another plug."""
    stock = (CO.partial_fit, FHMMExact.partial_fit, Mean.partial_fit)
    return getattr(type(model), "partial_fit", None) in stock


def _groups(buildings: Sequence[Building], appliances: list[str]) -> list[list[str]]:
    """Appliances that can share one model, which needs a reading of each at every row."""

    def rows(group: list[str]) -> int:
        return sum(int(_complete(building, group).sum()) for building in buildings)

    own_rows = {name: rows([name]) for name in appliances}
    groups: list[list[str]] = []
    for name in appliances:
        for group in groups:
            if rows([*group, name]) >= LEAST_KEPT * max(own_rows[n] for n in [*group, name]):
                group.append(name)
                break
        else:
            groups.append([name])
    return groups


def _complete(building: Building, appliances: list[str]) -> np.ndarray:
    return building.plugs.reindex(columns=appliances).notna().all(axis=1).to_numpy()


def _mains(model: Any, building: Building) -> pd.DataFrame:
    power, *others = building.mains.columns
    return building.mains[[power, *(label for label in others if label in extra_signals(model))]]


def _plug(building: Building, name: str) -> pd.DataFrame:
    watts = building.plugs.reindex(columns=[name]).dropna().astype(np.float32)
    return watts.set_axis(PLUG_COLUMNS, axis=1)


def _contained(model: Any) -> AbstractContextManager[None]:
    """Our models keep their progress bars and logged warnings."""
    return nullcontext() if is_ours(model) else quiet()
