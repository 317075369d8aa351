"""Mistakes in an experiment that only its data or its models show."""

import logging
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

from nilmtk import DataSet

from nilmtk_crf.host.metrics import THRESHOLD_METRICS, on_threshold
from nilmtk_mc.datasets import lookup
from nilmtk_mc.datasets.names import squash, type_and_instance, usual_name
from nilmtk_mc.experiment.buildings import Building, Window, share_rows
from nilmtk_mc.experiment.methods import Method, is_ours
from nilmtk_mc.shipped.homes import home_of_building, homes_behind
from nilmtk_mc.shipped.model import homes_seen_by

log = logging.getLogger(__name__)


def check_methods(
    methods: Mapping[Any, Method], experiment: Mapping[str, Any], is_study: bool
) -> None:
    if is_study and experiment["site_only"]:
        raise ValueError(
            "with 'site_only' nothing is scored, so seeds, folds and grids do not apply"
        )
    appliances = experiment["appliances"]
    for label, method in methods.items():
        if method.is_pretrained:
            known = list(getattr(method.model, "appliances_", appliances))
            # A model made for others' homes may well know more than an experiment asks for.
            spare = set(known) - set(appliances) if homes_seen_by(method.model) else set()
            if set(known) - spare != set(appliances):
                raise ValueError(f"method {label} was trained on {known}, not on {appliances}")
        elif is_study:
            _check_repeatable(label, method.model)
        if experiment["pre_trained"] and not method.is_pretrained:
            log.warning("as in NILMTK, 'pre_trained' changes nothing, so %s is trained", label)
    if experiment["chunksize"] and not experiment["chunk_size"]:
        log.warning("as in NILMTK, 'chunksize' changes nothing; chunks are set by 'chunk_size'")


def _check_repeatable(label: Any, model: Any) -> None:
    if getattr(model, "save_model_path", None):
        raise ValueError(f"method {label} has a path to save to, but a study trains many models")
    # NILMTK's and nilmtk-contrib's keep what they have learned here, and add to it.
    for learned in vars(model).get("model"), vars(model).get("models"):
        if isinstance(learned, list | dict) and learned:
            raise ValueError(f"method {label} has been trained before; a study needs a new one")


def check_thresholds(meters: Mapping[str, lookup.Meter], experiment: Mapping[str, Any]) -> None:
    """Metrics see only a name, so a raw one such as FGE would give a fridge another score."""
    if THRESHOLD_METRICS.keys().isdisjoint(experiment["test"]["metrics"]):
        return
    for name, meter in meters.items():
        for item in meter.appliances if name not in experiment["on_watts"] else ():
            usual, raw = usual_name(item.identifier), str(item.metadata.get("original_name"))
            is_raw = type_and_instance(name)[0] == "unknown" and squash(raw) == squash(name)
            if is_raw and on_threshold(usual) != on_threshold(name):
                raise ValueError(f"call {name!r} {usual!r}, so that F1 knows when it is on")


def check_unseen(window: Window, dataset: DataSet, experiment: Mapping[str, Any]) -> None:
    """Refuse to score a model on a published home that it learned from before this experiment."""
    if experiment["site_only"] or (window.stage == "train" and not experiment["folds"]):
        return
    names = [str(window.dataset), window.path.stem]
    for label, method in experiment["methods"].items():
        seen = homes_behind(method.model) if is_ours(method.model) else []
        data_sets = sorted({home.rpartition(" ")[0] for home in seen} - {""})
        if (home := home_of_building(dataset, window.number, names, data_sets)) in seen:
            raise ValueError(
                f"method {label} has already learned from {home}, so its scores there would be too "
                "good. Test it on another home. If this is another, put that home's number after "
                "the data set's name in the experiment."
            )


def check_metered(train: Mapping[Window, Building], appliances: Sequence[str]) -> None:
    for name in appliances:
        if not any(name in building.plugs for building in train.values()):
            window, building = next(iter(train.items()))
            reason = building.absent[name]
            raise ValueError(f"no training building has {name!r}. In {window}, {reason}")


def check_apart(train: Mapping[Window, Building], test: Mapping[Window, Building]) -> None:
    """Testing on training data takes both windows written out; it never follows from a default."""
    for trained, tested in product(train, test):
        if trained.home != tested.home or not share_rows(train[trained], test[tested]):
            continue
        overlap = f"{tested} overlaps the training window"
        if trained.open_ended or tested.open_ended:
            raise ValueError(f"{overlap}; give both windows a start_time and an end_time")
        log.warning("%s, so its scores are too good", overlap)
