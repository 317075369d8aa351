"""Running an experiment, with the results where NILMTK's API leaves them."""

from collections.abc import Mapping
from copy import deepcopy
from functools import partial
from typing import Any, NamedTuple

import matplotlib.pyplot as plt
import nilmtk.api
import pandas as pd

from nilmtk_crf.support.progress import progress_bar
from nilmtk_mc import plots
from nilmtk_mc.experiment import fitting, schema
from nilmtk_mc.experiment.buildings import Building, Window
from nilmtk_mc.experiment.reading import Data, read_data
from nilmtk_mc.results import energy_table
from nilmtk_mc.user_files.errors import about


class Tested(NamedTuple):
    """What happened in one test building."""

    truth: pd.DataFrame
    predictions: dict[str, pd.DataFrame]
    energy: pd.DataFrame


class Run(nilmtk.api.API):
    """API, which also keeps every test building in `tested`, by (data set, building)."""

    def __init__(self, experiment: dict[str, Any], data: Data) -> None:
        self.tested: dict[tuple[Any, int], Tested] = {}
        self._data = data
        super().__init__(experiment)

    def experiment(self) -> None:
        self.store_classifier_instances()
        train, test = list(self._data.train.values()), self._data.test
        self.train_mains, self.train_submeters = fitting.training_frames(
            None, train, self.appliances
        )
        predictions: dict[Window, dict[str, pd.DataFrame]] = {window: {} for window in test}
        with progress_bar(total=len(self.methods) * (1 + len(test)), unit="step") as bar:
            for label, model in self.classifiers:
                bar.set_description(f"Training {label}")
                with about(f"training {label}"):
                    another = partial(deepcopy, model)
                    models = fitting.fit(model, another, train, self.appliances, self.chunk_size)
                bar.update()
                bar.set_description(f"Testing {label}")
                for window, building in test.items():
                    with about(f"testing {label}"):
                        watts = fitting.predict(models, building, self.appliances)
                    predictions[window][label] = watts
                    bar.update()
        for window, building in test.items():
            self._score(window, building, predictions[window])

    def _score(
        self, window: Window, building: Building, predictions: dict[str, pd.DataFrame]
    ) -> None:
        self.gt_overall, self.pred_overall = building.plugs, predictions
        self.test_mains, self.test_submeters = fitting.training_frames(
            None, [building], list(building.plugs)
        )
        tested = Tested(building.plugs, predictions, energy_table(self))
        self.tested[window.dataset, window.number] = tested
        metered = {name: watts.dropna() for name, watts in building.plugs.items()}
        for metric in self.metrics:
            score = getattr(nilmtk.api, metric)
            scores = {
                label: {name: score(t, watts[name].loc[t.index]) for name, t in metered.items()}
                for label, watts in predictions.items()
            }
            self.errors.append(pd.DataFrame(scores))
            self.errors_keys.append(f"{window.dataset}_{window.number}_{metric}")
        if self.display_predictions:
            for name in metered:
                plots.plot_predictions(building.plugs, predictions, name, hours=None)
            plt.show()


def run_experiment(experiment: Mapping[str, Any]) -> Run:
    """Check an experiment dict and run it as API would, without its prints or open files.

    Buildings may have different appliances. Each appliance trains on the rows and buildings that
    have it, and is scored where it is metered. Appliances may also go by names such as
    "sockets 2", or by their name in the raw data.
    """
    checked = schema.checked(experiment)
    return Run(checked, read_data(checked))
