import tempfile
from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp

from nilmtk_crf.paper import crfsuite, iis, lbfgs, likelihood
from nilmtk_crf.paper.likelihood import Problem
from nilmtk_crf.paper.stopping import Stopping
from nilmtk_crf.support.workers import Workers

ONE_CORE = Workers(1)
seeds = st.integers(0, 10**6)


def small_problem(seed, n_sequences=12, n_labels=3, longest=3):
    """Two slots of three features each, which hint at the label and are sometimes absent."""
    rng = np.random.default_rng(seed)
    lengths = rng.integers(1, longest + 1, n_sequences)
    labels = rng.permutation(np.arange(lengths.sum()) % n_labels)
    features = (labels[:, None] + (rng.random((len(labels), 2)) < 0.3)) % 3 + [0, 3]
    features[rng.random(features.shape) < 0.2] = -1
    return Problem(features.astype(np.int32), labels, lengths, 6, n_labels, C=1.5)


def objective_by_enumeration(problem, weights):
    def score(features, path):
        states = sum(weights[f[f >= 0], y].sum() for f, y in zip(features, path, strict=True))
        return states + sum(weights[problem.n_features + a, b] for a, b in pairwise(path))

    total = (weights**2).sum() / (2 * problem.C)
    edges = np.cumsum(problem.lengths)[:-1]
    parts = zip(np.split(problem.features, edges), np.split(problem.labels, edges), strict=True)
    for features, labels in parts:
        paths = product(range(problem.n_labels), repeat=len(labels))
        total += logsumexp([score(features, path) for path in paths]) - score(features, labels)
    return total


@given(seeds)
def test_objective_matches_enumeration(seed):
    problem = small_problem(seed)
    weights = np.random.default_rng(seed).normal(size=problem.shape)
    objective, _ = problem.evaluate(weights, ONE_CORE)
    assert objective == pytest.approx(objective_by_enumeration(problem, weights))


@given(seeds)
def test_gradient_matches_finite_differences(seed):
    problem = small_problem(seed)
    weights = np.random.default_rng(seed).normal(size=problem.shape)
    slopes = [
        problem.evaluate(weights + nudge, ONE_CORE)[0]
        - problem.evaluate(weights - nudge, ONE_CORE)[0]
        for nudge in 1e-5 * np.eye(weights.size).reshape(-1, *weights.shape)
    ]
    gradient = problem.evaluate(weights, ONE_CORE)[1]
    np.testing.assert_allclose(gradient.ravel(), np.divide(slopes, 2e-5), atol=1e-7)


def test_chunks_change_nothing_and_cores_not_even_a_bit(monkeypatch):
    whole = small_problem(0, n_sequences=3000, n_labels=8)
    weights = np.random.default_rng(0).normal(size=whole.shape).astype(np.float32)
    truth = whole.evaluate(weights.astype(float), ONE_CORE)
    monkeypatch.setattr(likelihood, "CHUNK_SAMPLES", 500)
    chunked = small_problem(0, n_sequences=3000, n_labels=8)
    one, two = (chunked.evaluate(weights, Workers(n_jobs)) for n_jobs in (1, 2))
    assert one[0] == two[0] == pytest.approx(truth[0])
    np.testing.assert_array_equal(one[1], two[1])
    np.testing.assert_allclose(one[1], truth[1], atol=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_all_three_trainers_reach_the_same_weights(seed):
    problem, stopping = small_problem(seed, n_sequences=30), Stopping(5000, 1e-13)
    reference, objectives = crfsuite.train(problem, stopping, ONE_CORE)
    assert objectives[-1] == pytest.approx(objective_by_enumeration(problem, reference))
    assert np.abs(reference).max() > 1
    for trainer in (lbfgs, iis):
        weights, own = trainer.train(problem, stopping, ONE_CORE)
        np.testing.assert_allclose(weights, reference, atol=2e-3)
        assert own[-1] == pytest.approx(objectives[-1])


@settings(max_examples=10)
@given(seeds, st.integers(1, 20))
def test_iis_never_lowers_the_penalised_likelihood(seed, longest):
    problem = small_problem(seed, longest=longest)
    weights, objectives = iis.train(problem, Stopping(25, 1e-15), ONE_CORE)
    at_zero = len(problem.labels) * np.log(problem.n_labels)
    assert (np.diff([at_zero, *objectives]) < 1e-10).all()
    assert objectives[-1] == pytest.approx(problem.evaluate(weights, ONE_CORE)[0])


def test_an_iis_step_solves_the_papers_equation():
    problem = small_problem(0)
    deltas, _ = iis.train(problem, Stopping(1, 1e-15), ONE_CORE)
    expected, observed = np.zeros(problem.shape), np.zeros(problem.shape)
    edges = np.cumsum(problem.lengths)[:-1]

    def counts(features, path):
        found = np.zeros(problem.shape)
        for rows, label in zip(features, path, strict=True):
            found[rows[rows >= 0], label] += 1
        for previous, label in pairwise(path):
            found[problem.n_features + previous, label] += 1
        return found

    parts = zip(np.split(problem.features, edges), np.split(problem.labels, edges), strict=True)
    for features, labels in parts:
        observed += counts(features, labels)
        for path in product(range(3), repeat=len(labels)):  # all equally likely at zero weights
            found = counts(features, path)
            expected += found * np.exp(deltas * found.sum()) / 3 ** len(labels)
    np.testing.assert_allclose(expected + deltas / problem.C, observed, atol=1e-9)


@pytest.mark.parametrize("trainer", [lbfgs, iis, crfsuite])
def test_training_stops_at_the_limit_or_when_calm(trainer):
    problem = small_problem(0, n_sequences=200, longest=10)
    assert len(trainer.train(problem, Stopping(4, 1e-12), ONE_CORE)[1]) == 4
    assert len(trainer.train(problem, Stopping(1000, 0.1), ONE_CORE)[1]) < 10


def test_crfsuite_leaves_no_file_and_prints_nothing(tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    crfsuite.train(small_problem(0), Stopping(3, 1e-4), ONE_CORE)
    assert not list(tmp_path.iterdir())
    assert capfd.readouterr() == ("", "")
