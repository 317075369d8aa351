"""Mistakes in an experiment that only its data or its models show."""

import logging
from collections.abc import Collection, Mapping, Sequence
from itertools import product
from typing import Any

from nilmtk_crf.host.metrics import on_threshold
from nilmtk_mc.datasets import lookup
from nilmtk_mc.datasets.names import squash, type_and_instance, usual_name
from nilmtk_mc.experiment.buildings import Building, Window

log = logging.getLogger(__name__)

THRESHOLD_METRICS = {"f1", "state_accuracy"}


def check_pretrained(methods: Mapping[Any, Any], appliances: list[str]) -> None:
    for label, model in methods.items():
        if getattr(model, "load_model_path", None):
            known = list(getattr(model, "appliances_", appliances))
            if set(known) != set(appliances):
                raise ValueError(f"method {label} was trained on {known}, not on {appliances}")


def check_thresholds(meters: Mapping[str, lookup.Meter], metrics: Collection[str]) -> None:
    """Metrics see only a name, so a raw one such as FGE would give a fridge another score."""
    if THRESHOLD_METRICS.isdisjoint(metrics):
        return
    for name, meter in meters.items():
        for item in meter.appliances:
            usual, raw = usual_name(item.identifier), str(item.metadata.get("original_name"))
            is_raw = type_and_instance(name)[0] == "unknown" and squash(raw) == squash(name)
            if is_raw and on_threshold(usual) != on_threshold(name):
                raise ValueError(f"call {name!r} {usual!r}, so that F1 knows when it is on")


def check_metered(train: Mapping[Window, Building], appliances: Sequence[str]) -> None:
    for name in appliances:
        if not any(name in building.plugs for building in train.values()):
            window, building = next(iter(train.items()))
            reason = building.absent[name]
            raise ValueError(f"no training building has {name!r}. In {window}, {reason}")


def check_apart(train: Mapping[Window, Building], test: Mapping[Window, Building]) -> None:
    """Testing on training data takes both windows written out; it never follows from a default."""
    for trained, tested in product(train, test):
        if trained.home != tested.home:
            continue
        # Windows that meet within a period both have a row for it.
        if len(train[trained].mains.index.intersection(test[tested].mains.index)) < 2:
            continue
        overlap = f"{tested} overlaps the training window"
        if trained.open_ended or tested.open_ended:
            raise ValueError(f"{overlap}; give both windows a start_time and an end_time")
        log.warning("%s, so its scores are too good", overlap)
