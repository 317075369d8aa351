"""Fitting one appliance's CRF: boosted trees that climb the chain's likelihood."""

from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from nilmtk_crf.boosted.appliance import ApplianceCRF
from nilmtk_crf.boosted.clustering import find_bounds
from nilmtk_crf.boosted.examples import Rows, composite, gather, interest
from nilmtk_crf.boosted.features import GROUPS, feature_names
from nilmtk_crf.boosted.forest import Forest
from nilmtk_crf.boosted.params import BoostedParams
from nilmtk_crf.boosted.plan import SCARCE_HOUSES, Plan, houses_wanted, plan_for
from nilmtk_crf.boosted.sampling import sample_blocks
from nilmtk_crf.boosted.settling import checks_for
from nilmtk_crf.boosted.transitions import N_KINDS, transition_scores
from nilmtk_crf.composite.excerpt import excerpt
from nilmtk_crf.composite.labels import homes, known, metered, one_standby
from nilmtk_crf.composite.parts import Parts
from nilmtk_crf.lattice import forward_backward
from nilmtk_crf.recording import Recording
from nilmtk_crf.states import States
from nilmtk_crf.support.workers import stop_if_abandoned

ROUNDS = 10  # of trees in a stage
STAGE_FEATURES = 0.5  # of them all; binning a feature costs LightGBM more than using it
WATT_ROWS, WATT_ROUNDS = 4000, 30
STIFFNESS = 0.5, 3.5  # the least and the most
SHORT_RUN = 1.6  # samples; the stiffness gains 1 each time that runs double from this
PRIOR_WEIGHT = 0.5  # of the states' log frequencies, where the trees start from

TREES: dict[str, Any] = {
    "max_bin": 63,
    "min_data_in_leaf": 10,
    "bin_construct_sample_cnt": 2000,
    "feature_pre_filter": False,
    "enable_bundle": False,
    "use_missing": False,
    "force_col_wise": True,
    "num_threads": 1,  # appliances run side by side instead, and results cannot vary with cores
    "verbose": -1,
}
SCORE_TREES = TREES | {
    "objective": "none",
    "lambda_l2": 5,
    "max_delta_step": 1,
    "feature_fraction": 0.4,
}
WATT_TREES = TREES | {
    "objective": "l1",
    "learning_rate": 0.2,
    "feature_fraction": 0.5,
    "boost_from_average": False,
}


def fit_appliance(
    mains: Recording,
    watts: np.ndarray,
    bounds: np.ndarray | None,
    params: BoostedParams,
    seed: int,
) -> ApplianceCRF:
    """`watts` is NaN where the appliance has no label."""
    mains, watts = metered(mains, watts)
    if bounds is None:
        watts = one_standby(mains, watts)
    return fit_trees(mains, watts, bounds, params, seed)


def fit_trees(
    mains: Recording,
    watts: np.ndarray,
    bounds: np.ndarray | None,
    params: BoostedParams,
    seed: int,
    quick: bool = False,
) -> ApplianceCRF:
    """The same on every row as it is given. Rows without a label serve as context.

    A `quick` fit has one forest, however few the runs.
    """
    features = feature_names(mains.signals.shape[1], mains.period, params.feature_groups or GROUPS)
    model = _counted(mains, watts, bounds, features)
    if np.isfinite(model.prior).sum() == 1:
        return model
    rng, off, n_houses = np.random.default_rng(seed), model.states.bounds[0], params.synthetic_homes
    if n_houses is None:
        n_houses = houses_wanted(len(mains), int((watts > off).sum()))
    plan = plan_for(len(mains), mains.period, params, n_houses >= SCARCE_HOUSES and not quick)
    parts, pools, moves = Parts.of(*excerpt(mains, watts[:, None], [off]), [off]), [], []
    for mix in plan.mixes:
        houses = chain([(mains, watts)], composite(parts, mix, n_houses, rng))
        pool, counted = gather(model, houses, plan.pool_rows // (1 + n_houses), rng)
        pools.append(pool)
        moves.append(counted)
    transitions = params.transition_weight * transition_scores(moves[0])
    model = replace(model, transitions=transitions, stiffness=stiffness(model.states, watts))
    return _with_trees(model, pools, plan, rng)


def refit_trees(
    model: ApplianceCRF, mains: Recording, watts: np.ndarray, plan: Plan, seed: int
) -> ApplianceCRF:
    """New trees for a fitted model's states and chain, from these rows and no made-up ones."""
    rng = np.random.default_rng(seed)
    pool, _ = gather(model, [(mains, watts)], plan.pool_rows, rng)
    return _with_trees(model, [pool], plan, rng)


def _with_trees(
    model: ApplianceCRF, pools: list[Rows], plan: Plan, rng: np.random.Generator
) -> ApplianceCRF:
    forests = [_boost_scores(model, pool, plan, rng) for pool in pools * plan.forests_a_pool]
    watt_trees = _boost_watts(model, pools[0], plan.n_leaves, rng)
    checks = checks_for(len(forests), forests[0].n_rounds)
    return replace(model, score_trees=Forest.mean(forests), watt_trees=watt_trees, checks=checks)


def stiffness(states: States, watts: np.ndarray) -> float:
    """A stiff chain raises fewer false alarms, but drops short runs: so it follows their length."""
    on = known(watts) > states.bounds[0]
    run_length = on.sum() / max(np.count_nonzero(on[1:] > on[:-1]), 1)
    return float(np.clip(np.log2(run_length / SHORT_RUN), *STIFFNESS))


def usual_watts(model: ApplianceCRF) -> float:
    """The mean over its training rows of what the appliance drew while on."""
    return float(np.exp(model.prior / PRIOR_WEIGHT)[1:] @ model.states.means[1:])


def _counted(
    mains: Recording, watts: np.ndarray, bounds: np.ndarray | None, features: list[str]
) -> ApplianceCRF:
    """The model that knows only how often each state occurs."""
    by_home = [known(watts[rows]) for rows, _ in homes(mains)]
    states = States.measure(known(watts), find_bounds(*by_home) if bounds is None else bounds)
    counts = np.bincount(states.label(known(watts)), minlength=len(states))
    with np.errstate(divide="ignore"):
        prior = (PRIOR_WEIGHT * np.log(counts / counts.sum())).astype(np.float32)
    sizes = [size for own in by_home if (size := _typical(own, states.bounds))] or [0.0]
    transitions = np.zeros((N_KINDS, len(states), len(states)))
    return ApplianceCRF(states, prior, transitions, (min(sizes), max(sizes)), features)


def _typical(watts: np.ndarray, bounds: np.ndarray) -> float:
    """The higher of the two on levels that count most, by how often and how high they are."""
    states = States.measure(watts, bounds)
    counts = np.bincount(states.label(watts), minlength=len(states))
    seen_on = np.flatnonzero(counts[1:]) + 1
    levels, counts = states.levels[seen_on], counts[seen_on]
    return float(levels[np.argsort(-counts * np.sqrt(levels))[:2]].max(initial=0))


def _boost_scores(model: ApplianceCRF, pool: Rows, plan: Plan, rng: np.random.Generator) -> Forest:
    """Each stage grows trees on a new sample of the pool, rich in the rows still got wrong."""
    scores = model.base_scores(pool.ceiling)
    importance = interest(pool.power, pool.labels)
    forests: list[Forest] = []
    for _ in range(plan.stages):
        if forests:
            scores += forests[-1].predict(pool.table)
            chances = forward_backward(scores, model.transitions, pool.lengths, pool.step_kinds)[0]
            right = np.take_along_axis(chances, pool.labels[:, None], axis=1)[:, 0]
            importance = np.maximum(1 - right, 0) * pool.weights
        keep, weights = sample_blocks(importance, plan.stage_rows, rng)
        features = rng.permutation(len(pool.table))[: int(STAGE_FEATURES * len(pool.table))]
        rows = pool.sample(features, keep, weights)
        forest = _boost_stage(rows, scores[keep], model, plan, rng)
        forests.append(replace(forest, features=features[forest.features].astype(np.int32)))
    return Forest.join(forests)


def _boost_stage(
    rows: Rows, scores: np.ndarray, model: ApplianceCRF, plan: Plan, rng: np.random.Generator
) -> Forest:
    def objective(added: np.ndarray, _: Any) -> tuple[np.ndarray, np.ndarray]:
        stop_if_abandoned()
        return derivatives(rows, np.add(scores, added, dtype=np.float32), model.transitions)

    import lightgbm  # prediction does without it

    params = SCORE_TREES | _own(plan.n_leaves, rng)
    params |= {"num_class": len(model.states), "learning_rate": plan.learning_rate}
    booster = lightgbm.Booster(params, lightgbm.Dataset(rows.table.T, rows.labels, params=params))
    if np.ptp(rows.table, axis=1).any():  # LightGBM refuses features that are all constant
        for _ in range(ROUNDS):
            booster.update(fobj=objective)
    return Forest.of(booster, plan.n_leaves)


def derivatives(
    rows: Rows, scores: np.ndarray, transitions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The gradient of the chain's negative log likelihood, and a diagonal for its Hessian."""
    chances = forward_backward(scores, transitions, rows.lengths, rows.step_kinds)[0]
    weights = rows.weights[:, None]
    hessian = np.maximum(2 * chances * (1 - chances), 1e-6)
    chances[np.arange(len(chances)), rows.labels] -= 1
    return chances * weights, hessian * weights


def _boost_watts(
    model: ApplianceCRF, pool: Rows, n_leaves: int, rng: np.random.Generator
) -> Forest | None:
    """Trees for how far the watts are from their state's level."""
    on = rng.permutation(np.flatnonzero(pool.labels))[:WATT_ROWS]
    if len(on) < 2 * TREES["min_data_in_leaf"]:
        return None
    import lightgbm

    levels, params = model.states.levels[pool.labels[on]], WATT_TREES | _own(n_leaves, rng)
    table = np.array(model.watt_table(levels, pool.table[:, on]))
    data = lightgbm.Dataset(table.T, pool.watts[on] - levels)
    booster = lightgbm.train(params, data, WATT_ROUNDS, keep_training_booster=True)
    return Forest.of(booster, n_leaves)


def _own(n_leaves: int, rng: np.random.Generator) -> dict[str, int]:
    return {"num_leaves": n_leaves, "seed": int(rng.integers(2**31))}
