"""The buildings that an experiment lists, read in full before any time is spent on training."""

import logging
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from nilmtk import DataSet, TimeFrame

from nilmtk_crf.host.dataset import open_dataset
from nilmtk_mc.datasets import lookup, summary
from nilmtk_mc.experiment import checks
from nilmtk_mc.experiment.buildings import (
    Building,
    Data,
    Meters,
    Window,
    find_meters,
    read_building,
)
from nilmtk_mc.experiment.methods import extra_signals
from nilmtk_mc.user_files.errors import about

log = logging.getLogger(__name__)

_hdf5 = threading.Lock()  # PyTables is not safe in two threads at once


class _Found(NamedTuple):
    dataset: DataSet
    meters: Meters
    span: TimeFrame


def read_data(experiment: Mapping[str, Any], tell: Callable[[str], None] | None = None) -> Data:
    """Read and check the buildings of an experiment that is `prepared`.

    `tell` is given a description of each building.
    """
    period, methods = experiment["sample_rate"], experiment["methods"].values()
    signals = [label for method in methods for label in extra_signals(method.model)]
    data = Data({}, {})
    with _hdf5, ExitStack() as files:
        found = dict(_find(experiment, files))
        mains = [own.meters.mains for own in found.values()]
        plugs = [plug for own in found.values() for plug in own.meters.plugs.values()]
        power = {
            "mains": _shared_first(experiment["power"]["mains"], mains),
            "appliance": _shared_first(experiment["power"]["appliance"], plugs),
        }
        for window, (dataset, meters, span) in found.items():
            with about(window):
                building = read_building(meters, span, period, power, signals)
                if tell:
                    tell(_describe(window, building, meters, dataset, period))
            getattr(data, window.stage)[window] = building
    checks.check_metered(data.train, experiment["appliances"])
    train = _usable(data.train, experiment)
    test = data.test if experiment["site_only"] else _usable(data.test, experiment)
    checks.check_apart(train, test)
    return Data(train, test)


def _find(experiment: Mapping[str, Any], files: ExitStack) -> Iterator[tuple[Window, _Found]]:
    opened = {}
    for stage in Data._fields:
        appliances = [] if stage == "test" and experiment["site_only"] else experiment["appliances"]
        for name, source in experiment[stage]["datasets"].items():
            path = Path(source["path"]).resolve()
            if path not in opened:
                opened[path] = files.enter_context(open_dataset(source["path"]))
            for number, times in source["buildings"].items():
                start, end = times["start_time"], times["end_time"]
                window = Window(stage, name, number, path, start is None or end is None)
                with about(window):
                    elec = lookup.find_building(opened[path], number)
                    checks.check_unseen(window, opened[path], experiment)
                    meters = find_meters(elec, appliances)
                    checks.check_thresholds(meters.plugs, experiment)
                    span = lookup.window(start, end, opened[path].metadata["timezone"])
                yield window, _Found(opened[path], meters, span)


def _describe(
    window: Window, building: Building, meters: Meters, dataset: DataSet, period: int
) -> str:
    used = {name: meters.plugs[name] for name in building.plugs}
    notes = summary.building_notes(dataset, window.number, used)
    shares = building.plugs.notna().mean()
    if partly := [f"{name} {share:.0%}" for name, share in shares.items() if share < 0.99]:
        notes.append(f"Plugs with readings for only a part of mains: {', '.join(partly)}")
    if building.absent:
        notes.append(f"Not metered here: {', '.join(building.absent)}")
    return summary.describe_home(window, building.mains.iloc[:, 0], period, notes)


def _shared_first(kinds: Sequence[str], meters: Sequence[lookup.Meter]) -> list[str]:
    """The types of power that were asked for, led by those that every meter has."""
    return sorted(kinds, key=lambda kind: any(kind not in lookup.power_types(m) for m in meters))


def _usable(
    buildings: dict[Window, Building], experiment: Mapping[str, Any]
) -> dict[Window, Building]:
    bare = [window for window, building in buildings.items() if building.plugs.columns.empty]
    for window in bare:
        if len(bare) == len(buildings):
            reasons = "; ".join(dict.fromkeys(buildings[window].absent.values()))
            raise ValueError(f"{window} has none of the appliances: {reasons}")
        log.warning("%s has none of the appliances, so it is left out", window)
    return {w: _usable_rows(w, own, experiment) for w, own in buildings.items() if w not in bare}


def _usable_rows(window: Window, building: Building, experiment: Mapping[str, Any]) -> Building:
    if experiment["artificial_aggregate"]:
        building = building.summed()
        if not len(building):
            raise ValueError(f"{window}: the plugs share no time, so they cannot be added up")
    return building.labelled() if experiment["DROP_ALL_NANS"] else building
