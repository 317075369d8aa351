"""Running an experiment or a study, with the results where NILMTK's API leaves them."""

from collections.abc import Hashable, Mapping
from functools import cached_property
from typing import Any

import matplotlib.pyplot as plt
import nilmtk.api
import numpy as np
import pandas as pd

from nilmtk_crf.support.files import PathLike
from nilmtk_crf.support.quiet import keeping_warning_filters
from nilmtk_mc import plots
from nilmtk_mc.experiment import checks, fitting, jobs, schema
from nilmtk_mc.experiment.buildings import Data, Window
from nilmtk_mc.experiment.folds import folds_of
from nilmtk_mc.experiment.intervals import Intervals, intervals_of
from nilmtk_mc.experiment.methods import has_grid, methods_of
from nilmtk_mc.experiment.reading import read_data
from nilmtk_mc.experiment.scores import Tested, metrics_of, tidy_scores
from nilmtk_mc.results import comparison, kwh


class Run(nilmtk.api.API):
    """The results of `run_experiment`: NILMTK's API object, with these attributes besides.

    is_study
        Whether the experiment has `seeds`, `folds` or a grid.
    by_seed
        `by_seed[seed][dataset, building]` has a test building's `mains`, `truth`, `predictions`
        by method, `energy` in kWh, and `folds`, the fold that predicted each row.
    tested
        `by_seed[0]`. API's own `gt_overall` and `pred_overall` are its last building.
    scores
        A row for each score, always-off's included: dataset, building, method, appliance,
        metric, value, seed and fold. API's own `errors` are its means over seeds and folds.
    intervals
        `means` and paired `differences` with 95% intervals, and a `statement` of the method.
    times
        A row for each model: method, fold, seed, fit_seconds, predict_seconds and reused.
    chains
        The `chains_` of each MC-NILM method, in the first fold and with the first seed.
    parameters
        Each method's class and parameters.
    """

    def __init__(
        self,
        experiment: dict[str, Any],
        data: Data,
        cache_dir: PathLike | None = None,
        n_jobs: int | None = None,
    ) -> None:
        """Run an experiment that is `prepared`, on its buildings."""
        methods, appliances = experiment["methods"], experiment["appliances"]
        self.is_study, self.folds = experiment["is_study"], experiment["folds"]
        self.seeds, self.on_watts = list(range(experiment["seeds"] or 1)), experiment["on_watts"]
        self.parameters = {
            label: {"model": type(method.model), **method.settings()}
            for label, method in methods.items()
        }
        folds = folds_of(data, self.folds, appliances)
        self._plan = jobs.Plan(data.train | data.test, folds, appliances, experiment["chunk_size"])
        self._windows = list(data.train if self.folds else data.test)
        models = {label: method.model for label, method in methods.items()}
        test = experiment["test"] | (experiment["train"] if self.folds else {})
        super().__init__(experiment | {"methods": models, "test": test})

        if self.is_study:
            outcomes = jobs.run_study(self._plan, methods, self.seeds, cache_dir, n_jobs)
        else:
            outcomes = jobs.run_as_given(self._plan, methods)
        self._keep(outcomes)
        self._fill_api(data)
        if self.display_predictions:
            self._display()

    def experiment(self) -> None:
        """API's constructor would train and test here."""
        self.store_classifier_instances()

    @cached_property
    def intervals(self) -> Intervals:
        if self.site_only:
            raise ValueError("with 'site_only' there is nothing to score")
        homes = [window.home for window in self._windows]
        return intervals_of(self.by_seed, metrics_of(self.metrics, self.on_watts), homes)

    def _keep(self, outcomes: Mapping[jobs.Job, jobs.Outcome]) -> None:
        self.by_seed: dict[int, dict[tuple[Hashable, int], Tested]] = {
            seed: {(w.dataset, w.number): self._tested(w, seed, outcomes) for w in self._windows}
            for seed in self.seeds
        }
        self.tested = self.by_seed[0]
        self.scores = tidy_scores(self.by_seed, metrics_of(self.metrics, self.on_watts))
        self.times = pd.DataFrame(
            [(*job, o.fit_seconds, o.predict_seconds, o.reused) for job, o in outcomes.items()],
            columns=["method", "fold", "seed", "fit_seconds", "predict_seconds", "reused"],
        )
        firsts = {label: outcomes[jobs.Job(label, 1, 0)] for label in self.methods}
        self.chains = {label: first.chains for label, first in firsts.items() if first.chains}

    def _tested(
        self, window: Window, seed: int, outcomes: Mapping[jobs.Job, jobs.Outcome]
    ) -> Tested:
        building = self._plan.buildings[window]
        index, own = building.mains.index, [f for f in self._plan.folds if window in f.test]
        predictions = {}
        for label in self.methods:
            parts = [
                outcomes[jobs.Job(label, fold.number, seed)].watts[list(fold.test).index(window)]
                for fold in own
            ]
            watts = parts[0] if len(parts) == 1 else np.concatenate(parts)  # folds are in order
            predictions[label] = pd.DataFrame(watts, index, self.appliances)
        numbers = np.repeat(
            [fold.number for fold in own], [fold.test[window].sum() for fold in own]
        )
        energy = kwh(building.plugs, predictions, self.sample_period)
        mains = building.mains.iloc[:, 0].rename("mains")
        return Tested(building.plugs, predictions, energy, mains, pd.Series(numbers, index))

    def _fill_api(self, data: Data) -> None:
        last = self._windows[-1]
        building, tested = self._plan.buildings[last], self.tested[last.dataset, last.number]
        self.gt_overall, self.pred_overall = tested.truth, tested.predictions
        self.train_mains, self.train_submeters = fitting.training_frames(
            None, list(data.train.values()), self.appliances
        )
        self.test_mains, self.test_submeters = fitting.training_frames(
            None, [building], list(building.plugs)
        )
        keys = ["dataset", "building", "metric"]
        for key, own in self.scores.groupby(keys, sort=False, dropna=False):
            table = comparison(own, "appliance", "method")[list(self.methods)]
            self.errors.append(table.rename_axis(index=None, columns=None))
            self.errors_keys.append("_".join(map(str, key)))

    def _display(self) -> None:
        for tested in self.tested.values():
            for name in tested.truth:
                plots.plot_predictions(tested.truth, tested.predictions, name, hours=None)
        plt.show()


def prepared(experiment: Any) -> dict[str, Any]:
    """A copy of an experiment dict, with its defaults filled in and its methods built."""
    checked = schema.checked(experiment)
    is_study = bool(checked["seeds"] or checked["folds"] or has_grid(checked["methods"]))
    methods = methods_of(checked["methods"])
    checks.check_methods(methods, checked, is_study)
    return checked | {"methods": methods, "is_study": is_study}


@keeping_warning_filters
def run_experiment(
    experiment: Mapping[str, Any], *, cache_dir: PathLike | None = None, n_jobs: int | None = None
) -> Run:
    """Check an experiment dict and run it as NILMTK's API would, without its prints or open files.

    Buildings may have different appliances. Each appliance trains on the rows and buildings that
    have it, and is scored where it is metered.

    Besides NILMTK's keys, the dict may have `seeds: N`, and `folds: "buildings"` or `folds: K`,
    which are cut from "train". A method may be a dict of its "model", its parameters and a "grid"
    of lists of parameters. Any of these makes it a study, which trains new models in parallel and
    leaves the given ones untrained.

    Parameters
    ----------
    cache_dir
        A folder in which a study keeps each finished job, and from which it resumes.
    n_jobs
        How many of a study's jobs run at once. The default is joblib's setting, or all cores.

    Example
    -------
    >>> from nilmtk_mc.datasets import simulate_house, write_dataset
    >>> write_dataset([simulate_house(days=2, seed=seed) for seed in (1, 2)], "homes.h5")
    >>> def home(number):
    ...     return {"datasets": {"simulated": {"path": "homes.h5", "buildings": {number: {}}}}}
    >>> experiment = {"sample_rate": 60, "appliances": ["fridge"], "methods": {"CO": {}}}
    >>> run = run_experiment(experiment | {"train": home(1), "test": home(2), "seeds": 3})
    >>> means = run.intervals.means
    """
    settings = prepared(experiment)
    return Run(settings, read_data(settings), cache_dir, n_jobs)
