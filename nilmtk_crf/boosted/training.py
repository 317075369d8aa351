"""Fitting one appliance's CRF: boosted trees that climb the chain's likelihood."""

from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import lightgbm
import numpy as np

from nilmtk_crf.boosted.appliance import ApplianceCRF, path_features
from nilmtk_crf.boosted.clustering import find_bounds
from nilmtk_crf.boosted.features import Features
from nilmtk_crf.boosted.forest import Forest
from nilmtk_crf.boosted.pieces import pieces
from nilmtk_crf.boosted.sampling import sample_blocks
from nilmtk_crf.boosted.synthetic import synthetic_houses
from nilmtk_crf.lattice import forward_backward
from nilmtk_crf.recording import Recording, kept_lengths
from nilmtk_crf.states import States
from nilmtk_crf.workers import stop_if_abandoned

SYNTHETIC_HOUSES = 3
SYNTHETIC_WEIGHT = 1.0
POOL_ROWS = 160_000  # rows whose features are kept
STAGES, ROUNDS, STAGE_ROWS = 5, 12, 12_000
TRANSITION_WEIGHT = 0.25
PRIOR_WEIGHT = 0.5
REGRESSION_ROWS, REGRESSION_ROUNDS = 4000, 30

TREES: dict[str, Any] = {
    "num_leaves": 16,
    "learning_rate": 0.2,
    "max_bin": 63,
    "min_data_in_leaf": 10,
    "bin_construct_sample_cnt": 4000,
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
    "feature_fraction": 0.3,
}
WATT_TREES = TREES | {"objective": "l1", "feature_fraction": 0.5, "boost_from_average": False}


@dataclass(frozen=True)
class Rows:
    """Training rows in short sequences."""

    table: np.ndarray  # (features, rows)
    labels: np.ndarray
    weights: np.ndarray
    lengths: np.ndarray


def fit_appliance(
    mains: Recording, watts: np.ndarray, bounds: np.ndarray | None, seed: int
) -> ApplianceCRF:
    watts = np.ascontiguousarray(watts)
    states = States.measure(watts, find_bounds(watts) if bounds is None else bounds)
    model = _counted(mains, watts, states)
    if len(np.unique(states.label(watts))) == 1:
        return model
    rng = np.random.default_rng(seed)
    rows, watt_table, watt_errors = _gather(model, mains, watts, rng)
    return replace(
        model,
        score_trees=_boost_scores(model, rows, rng),
        watt_trees=_boost_watts(watt_table, watt_errors, rng),
    )


def _counted(mains: Recording, watts: np.ndarray, states: States) -> ApplianceCRF:
    """The model before any trees: how often each state occurs, and follows another."""
    labels, n_states = states.label(watts), len(states)
    counts = np.bincount(labels, minlength=n_states)
    pairs = np.delete(labels[:-1].astype(np.int16) * n_states + labels[1:], mains.starts[1:] - 1)
    moves = np.bincount(pairs, minlength=n_states**2).reshape(n_states, n_states) + 0.5
    transitions = TRANSITION_WEIGHT * np.log(moves / moves.sum(axis=1, keepdims=True))
    with np.errstate(divide="ignore"):
        prior = PRIOR_WEIGHT * np.log(counts / counts.sum())
    weight = counts * np.sqrt(states.levels) * (np.arange(n_states) > 0)
    typical = states.levels[np.argsort(-weight)[: min(2, n_states - 1)]].max(initial=0)
    return ApplianceCRF(
        states, prior.astype(np.float32), transitions, float(typical), float(watts.max())
    )


def _gather(
    model: ApplianceCRF, mains: Recording, watts: np.ndarray, rng: np.random.Generator
) -> tuple[Rows, np.ndarray, np.ndarray]:
    """A sample of the real and synthetic houses, and of their on rows for the watt trees."""
    n_synthetic = SYNTHETIC_HOUSES if len(mains) < 4 * POOL_ROWS else 0
    others = synthetic_houses(mains, watts, model.states.bounds[0], n_synthetic, rng)
    seen = np.flatnonzero(np.isfinite(model.prior))
    parts, watt_tables, watt_errors = [], [], []
    for number, (house, truth) in enumerate(chain([(mains, watts)], others)):
        labels = model.states.label(truth)
        labels = np.where(np.isin(labels, seen), labels, seen[-1]).astype(np.uint8)
        keep, kept_weights = sample_blocks(
            _interest(house.mains, labels), POOL_ROWS // (1 + n_synthetic), rng
        )
        weights = np.zeros(len(house), np.float32)
        weights[keep] = kept_weights * (SYNTHETIC_WEIGHT if number else 1)
        on_chance = REGRESSION_ROWS / (1 + n_synthetic) / max(np.count_nonzero(labels), 1)
        for piece in pieces(house):
            stop_if_abandoned()
            part, path = house.rows(piece.wide), labels[piece.wide]
            features = Features(part)
            columns = model.columns(features)
            own = np.zeros(len(part), bool)
            own[piece.inner] = True
            kept = own & keep[piece.wide]
            rows = np.flatnonzero(kept)
            table = np.array([column[rows] for column in columns])
            lengths = kept_lengths(part.lengths, kept)
            parts.append(Rows(table, path[rows], weights[piece.wide][rows], lengths))

            on = np.flatnonzero(own & (path > 0))
            on = on[rng.random(len(on)) < on_chance]
            guess, extra = path_features(model, features.power, part.lengths, path, on)
            watt_tables.append(np.array([*extra, *(column[on] for column in columns)]))
            watt_errors.append(truth[piece.wide][on] - guess)
    fields = zip(*((p.table, p.labels, p.weights, p.lengths) for p in parts), strict=True)
    pool = Rows(*(np.concatenate(field, axis=-1) for field in fields))
    return pool, np.concatenate(watt_tables, axis=1), np.concatenate(watt_errors)


def _interest(power: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A first guess at the rows worth learning from: the appliance is on, or mains is moving."""
    on = (labels > 0).astype(np.float32)
    movement = np.minimum(np.abs(np.diff(power, prepend=power[:1])), 500)
    return on / max(on.mean(), 1e-3) + movement / (movement.mean() + 1e-6) + 0.5


def _boost_scores(model: ApplianceCRF, pool: Rows, rng: np.random.Generator) -> Forest:
    """Each stage grows trees on a new sample of the pool, rich in the rows still got wrong."""
    scores, forests = model.base_scores(pool.table[0]), []
    importance = _interest(pool.table[0], pool.labels)
    for stage in range(STAGES):
        if stage:
            scores += forests[-1].predict(pool.table)
            marginals = forward_backward(scores, model.transitions, pool.lengths)[0]
            right = np.take_along_axis(marginals, pool.labels[:, None], axis=1)[:, 0]
            importance = np.maximum(1 - right, 0) * pool.weights
        keep, weights = sample_blocks(importance, STAGE_ROWS, rng)
        sample = Rows(
            pool.table.compress(keep, axis=1),
            pool.labels[keep],
            pool.weights[keep] * weights,
            kept_lengths(pool.lengths, keep),
        )
        forests.append(_boost_stage(sample, scores[keep], model.transitions, rng))
    return Forest.join(forests)


def _boost_stage(
    rows: Rows, scores: np.ndarray, transitions: np.ndarray, rng: np.random.Generator
) -> Forest:
    truth, weights = np.eye(len(transitions), dtype=np.float32)[rows.labels], rows.weights[:, None]

    def objective(added: np.ndarray, _: Any) -> tuple[np.ndarray, np.ndarray]:
        """The gradient of the chain's negative log likelihood, and a diagonal for its Hessian."""
        stop_if_abandoned()
        chances = forward_backward(scores + added.astype(np.float32), transitions, rows.lengths)[0]
        return (chances - truth) * weights, np.maximum(2 * chances * (1 - chances), 1e-6) * weights

    params = SCORE_TREES | {"num_class": len(transitions), "seed": int(rng.integers(2**31))}
    booster = lightgbm.Booster(params, lightgbm.Dataset(rows.table.T, rows.labels, params=params))
    if np.ptp(rows.table, axis=1).any():  # LightGBM refuses features that are all constant
        for _ in range(ROUNDS):
            booster.update(fobj=objective)
    return Forest.of(booster, TREES["num_leaves"])


def _boost_watts(table: np.ndarray, errors: np.ndarray, rng: np.random.Generator) -> Forest | None:
    if len(errors) < 2 * TREES["min_data_in_leaf"]:
        return None
    params = WATT_TREES | {"seed": int(rng.integers(2**31))}
    booster = lightgbm.train(
        params, lightgbm.Dataset(table.T, errors), REGRESSION_ROUNDS, keep_training_booster=True
    )
    return Forest.of(booster, TREES["num_leaves"])
