"""The jobs of an experiment: one method, trained on one fold with one seed, and its predictions."""

import logging
import time
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from joblib import effective_n_jobs

from nilmtk_crf.support.files import PathLike
from nilmtk_crf.support.progress import is_watched
from nilmtk_crf.support.quiet import seeded
from nilmtk_crf.support.workers import Workers
from nilmtk_mc.chaining.cache import Cache, Entry, fingerprint
from nilmtk_mc.experiment import fitting, identity
from nilmtk_mc.experiment.buildings import Building, Window
from nilmtk_mc.experiment.folds import Fold
from nilmtk_mc.experiment.methods import Method, is_ours
from nilmtk_mc.user_files.errors import about

log = logging.getLogger(__name__)


class Job(NamedTuple):
    label: Any
    fold: int
    seed: int


class Outcome(NamedTuple):
    watts: list[np.ndarray]  # for each test building of the fold, (rows, appliances)
    fit_seconds: float
    predict_seconds: float
    chains: dict[str, tuple[str, ...]] | None  # of an MC-NILM model
    reused: bool = False


@dataclass(frozen=True)
class Plan:
    """What all the jobs of an experiment share."""

    buildings: Mapping[Window, Building]
    folds: Sequence[Fold]
    appliances: list[str]
    chunk_size: int | None


def run_as_given(plan: Plan, methods: Mapping[Any, Method]) -> dict[Job, Outcome]:
    """Train the user's own models, one after another and unseeded, as API does."""
    jobs = [Job(label, 1, 0) for label in methods]
    tasks = [(plan, job, methods[job.label], methods[job.label].model) for job in jobs]
    outcomes = Workers(1, is_watched()).map(_train_and_predict, tasks, "Methods")
    return dict(zip(jobs, outcomes, strict=True))


def run_study(
    plan: Plan,
    methods: Mapping[Any, Method],
    seeds: Sequence[int],
    cache_dir: PathLike | None,
    n_jobs: int | None,
) -> dict[Job, Outcome]:
    """Train a new model for each job that `cache_dir` does not hold already."""
    numbers = [fold.number for fold in plan.folds]
    jobs = [Job(*job) for job in product(methods, numbers, seeds)]
    entries = _entries(Cache(cache_dir), plan, methods, jobs) if cache_dir else {}
    done: dict[Job, Outcome] = {}
    for job, entry in entries.items():
        entry.load(partial(_restore, done, job))
    # Others' models draw from the global generators, so threads take turns at them. They run
    # apart from ours, which would otherwise wait behind them for a core.
    for ours, title in (False, "Other models"), (True, "Our models"):
        batch = [j for j in jobs if j not in done and is_ours(methods[j.label].model) == ours]
        workers = _workers(len(batch), plan, n_jobs) if ours else Workers(n_jobs, is_watched())
        shared = workers.share(plan) if batch else None
        tasks = [(shared, job, methods[job.label], entries.get(job)) for job in batch]
        done |= zip(batch, workers.map(_run_job, tasks, title), strict=True)
    return {job: done[job] for job in jobs}


def _workers(jobs: int, plan: Plan, n_jobs: int | None) -> Workers:
    """A job has one core. A few jobs are done sooner in turn, with a core for each appliance."""
    in_turn = n_jobs is None and jobs < min(effective_n_jobs(-1), len(plan.appliances))
    return Workers(1 if in_turn else n_jobs, is_watched())


def _entries(
    cache: Cache, plan: Plan, methods: Mapping[Any, Method], jobs: Sequence[Job]
) -> dict[Job, Entry]:
    buildings = {window: identity.of_building(own) for window, own in plan.buildings.items()}
    folds = {
        number: [[(buildings[w], fingerprint(mask)) for w, mask in rows.items()] for rows in parts]
        for number, *parts in plan.folds
    }
    # A pretrained model's files could change, and it has no training to save.
    known = {label: identity.of_method(m) for label, m in methods.items() if not m.is_pretrained}
    for label in (label for label, found in known.items() if found is None):
        log.warning("%s will not resume: some of its code is not a class in a file", label)
    shared = [plan.appliances, plan.chunk_size]
    return {
        job: cache.entry([shared, known[job.label], folds[job.fold], job.seed])
        for job in jobs
        if known.get(job.label)
    }


def _restore(done: dict[Job, Outcome], job: Job, tree: Any) -> None:
    done[job] = Outcome(**tree)._replace(reused=True)


def _run_job(plan: Plan, job: Job, method: Method, entry: Entry | None) -> Outcome:
    with nullcontext() if is_ours(method.model) else seeded(method.own_seed() + job.seed):
        with about(f"method {job.label}"):
            model = method.new(job.seed)
        outcome = _train_and_predict(plan, job, method, model)
    if entry:
        entry.write(outcome._asdict())
    return outcome


def _train_and_predict(plan: Plan, job: Job, method: Method, model: Any) -> Outcome:
    fold = plan.folds[job.fold - 1]
    train, test = (
        [plan.buildings[window].rows(mask) for window, mask in rows.items()]
        for rows in (fold.train, fold.test)
    )
    where = f"{job.label} in fold {job.fold}" if len(plan.folds) > 1 else job.label
    started = time.perf_counter()
    with about(f"training {where}"):
        another = partial(method.new, job.seed)
        models = fitting.fit(model, another, train, plan.appliances, plan.chunk_size)
    fitted = time.perf_counter()
    with about(f"testing {where}"):
        watts = [fitting.predict(models, building, plan.appliances) for building in test]
    seconds = fitted - started, time.perf_counter() - fitted
    chains = getattr(model, "chains_", None) if is_ours(model) else None
    return Outcome(watts, *seconds, chains)
