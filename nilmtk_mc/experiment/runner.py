"""Running an experiment through NILMTK's API, keeping what a report needs."""

import io
import warnings
from collections.abc import Mapping
from contextlib import ExitStack, redirect_stdout
from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple
from unittest.mock import patch

import pandas as pd
from nilmtk import DataSet, MeterGroup
from nilmtk.api import API

from nilmtk_crf.host.dataset import open_dataset
from nilmtk_crf.progress import progress_bar
from nilmtk_mc.datasets import lookup
from nilmtk_mc.errors import about
from nilmtk_mc.experiment.checks import check_experiment
from nilmtk_mc.results import buildings_of, energy_table


class Tested(NamedTuple):
    """What happened in one test building."""

    truth: pd.DataFrame
    predictions: dict[str, pd.DataFrame]
    energy: pd.DataFrame


class Run(API):
    """API, which also keeps every test building in `tested`, by (data set, building)."""

    def __init__(self, experiment: dict[str, Any]) -> None:
        self.tested: dict[tuple[Any, int], Tested] = {}
        self._buildings = buildings_of(experiment["test"]["datasets"])
        steps = len(experiment["methods"]) * (1 + len(self._buildings))
        with progress_bar(total=steps, unit="step") as self._bar:
            super().__init__(experiment)

    def train_jointly(self, clf: Any, datasets: Any) -> None:
        self._bar.set_description(f"Training {clf.MODEL_NAME}")
        with about(f"training {clf.MODEL_NAME}"):
            super().train_jointly(clf, datasets)
        self._bar.update()

    def train_chunk_wise(self, clf: Any, datasets: Any, current_epoch: int) -> None:
        # API cuts each meter by its own rows, and so loses most where meters differ in period.
        only_load = SimpleNamespace(partial_fit=lambda mains, appliances: None)
        for name, number in buildings_of(datasets):
            source = datasets[name]
            one = {name: source | {"buildings": {number: source["buildings"][number]}}}
            super().train_jointly(only_load, one)
            [mains] = self.train_mains
            for start in range(0, len(mains) - 1, self.chunk_size):
                chunk = mains.iloc[start : start + self.chunk_size + 1]  # a row shared, as in API
                during = slice(chunk.index[0], chunk.index[-1])
                meters = [(meter, [watts.loc[during]]) for meter, [watts] in self.train_submeters]
                with about(f"training {clf.MODEL_NAME}"):
                    clf.partial_fit([chunk], meters, current_epoch=current_epoch)

    def test_chunk_wise(self, datasets: Any) -> None:
        # Scores of chunks do not add up to the score of a building.
        self.test_jointly(datasets)

    def predict(self, clf: Any, *args: Any) -> Any:
        self._bar.set_description(f"Testing {clf.MODEL_NAME}")
        with about(f"testing {clf.MODEL_NAME}"):
            predicted = super().predict(clf, *args)
        self._bar.update()
        return predicted

    def call_predict(self, classifiers: Any, timezone: str) -> None:
        dataset, building = self._buildings[len(self.tested)]
        if self.test_mains[0].empty:
            raise ValueError(f"test data {dataset}, building {building}: the meters share no time")
        super().call_predict(classifiers, timezone)
        tested = Tested(self.gt_overall, self.pred_overall, energy_table(self))
        self.tested[dataset, building] = tested


def run_experiment(experiment: Mapping[str, Any]) -> Run:
    """Check an experiment dict, then run it through API without its prints or open files.

    Appliances may also go by names such as "sockets 2", or by their name in the raw data.
    """
    experiment = check_experiment(experiment)
    # Not `quiet`: the models' progress bars stay.
    with (
        ExitStack() as files,
        patch.multiple("nilmtk.api", DataSet=partial(_open, files), clear_output=lambda: None),
        redirect_stdout(io.StringIO()),
        warnings.catch_warnings(action="ignore"),
    ):
        return Run(experiment)


class _Meters(MeterGroup):
    def __getitem__(self, key: Any) -> lookup.Meter:
        return lookup.find_meter(self, key) if isinstance(key, str) else super().__getitem__(key)


def _open(files: ExitStack, path: str) -> DataSet:
    """The data set as the checks saw it: API looks up names and windows in the same way."""
    dataset = files.enter_context(open_dataset(path))
    for building in dataset.buildings.values():
        building.elec = _Meters(building.elec.meters, building.elec.disabled_meters)

    def set_window(start: Any, end: Any) -> None:
        dataset.store.window = lookup.window(start, end, dataset.metadata["timezone"])

    dataset.set_window = set_window
    return dataset
