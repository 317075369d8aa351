from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from nilmtk_crf import lattice
from nilmtk_crf.lattice import count_moves, forward_backward, viterbi

SWEEPS = {"in turn": np.inf, "in lockstep": 0}


def path_score(scores, transitions, path):
    path = np.asarray(path, int)
    return scores[np.arange(len(path)), path].sum() + transitions[path[:-1], path[1:]].sum()


def enumerate_paths(scores, transitions, lengths):
    """Marginals, transition counts, log Z and each sequence's best score, from every path."""
    scores = scores.astype(float)
    marginals, counts = np.zeros(scores.shape), np.zeros(transitions.shape)
    log_z, best = 0, []
    for start, length in zip(np.cumsum(lengths) - lengths, lengths, strict=True):
        paths = np.array(list(product(range(len(transitions)), repeat=length)), int)
        totals = [path_score(scores[start:], transitions, path) for path in paths]
        for path, share in zip(paths, np.exp(totals - logsumexp(totals)), strict=True):
            marginals[start + np.arange(length), path] += share
            np.add.at(counts, (path[:-1], path[1:]), share)
        log_z += logsumexp(totals)
        best.append(max(totals))
    return marginals, counts, log_z, best


@st.composite
def chains(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    lengths = np.array(draw(st.lists(st.integers(0, 4), min_size=1, max_size=4).filter(any)))
    n_states = draw(st.integers(1, 4))
    scores = rng.normal(size=(lengths.sum(), n_states)) * draw(st.sampled_from([1, 30, 500]))
    ruled_out = rng.random(scores.shape) < draw(st.sampled_from([0, 0.5]))
    ruled_out[np.arange(len(scores)), rng.integers(n_states, size=len(scores))] = False
    scores[ruled_out] = -np.inf
    transitions = rng.uniform(-1, 1, (n_states, n_states)) * draw(st.sampled_from([1, 17, 100]))
    return scores.astype(draw(st.sampled_from([np.float32, np.float64]))), transitions, lengths


@pytest.mark.parametrize("sweep", SWEEPS)
@given(chain=chains())
def test_forward_backward_agrees_with_enumeration(sweep, chain):
    before = chain[0].copy()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lattice, "LEAST_LOCKSTEP_WORK", SWEEPS[sweep])
        marginals, counts, log_z = forward_backward(*chain)
    true_marginals, true_counts, true_log_z, _ = enumerate_paths(*chain)
    close = 1e-4 if before.dtype == np.float32 else 1e-9
    assert marginals.dtype == before.dtype
    np.testing.assert_allclose(marginals, true_marginals, atol=close)
    np.testing.assert_allclose(counts, true_counts, atol=close)
    assert log_z == pytest.approx(true_log_z, rel=close, abs=close)
    np.testing.assert_array_equal(chain[0], before)


@given(chain=chains())
def test_viterbi_finds_a_best_path(chain):
    scores, transitions, lengths = chain
    edges = np.cumsum(lengths)[:-1]
    paths = np.split(viterbi(*chain), edges)
    parts = np.split(scores.astype(float), edges)
    found = [path_score(part, transitions, path) for part, path in zip(parts, paths, strict=True)]
    np.testing.assert_allclose(found, enumerate_paths(*chain)[3], atol=1e-9)


@given(chain=chains(), seed=st.integers(0, 99))
def test_transitions_by_kind_agree_with_enumeration(chain, seed):
    rng, (scores, _, lengths) = np.random.default_rng(seed), chain
    length, n_states = lengths.max(), scores.shape[1]
    scores = scores[:length].astype(float)
    transitions = 5 * rng.normal(size=(3, n_states, n_states))
    kinds = rng.integers(3, size=length, dtype=np.uint8)
    paths = np.array(list(product(range(n_states), repeat=length)))
    moves = [(kinds[1:], path[:-1], path[1:]) for path in paths]
    totals = scores[range(length), paths].sum(axis=1) + [transitions[m].sum() for m in moves]
    shares = np.exp(totals - logsumexp(totals))

    # Twice over, since nothing may pass from one sequence to the next.
    twice = np.tile(scores, (2, 1)), transitions, np.array([length] * 2), np.tile(kinds, 2)
    marginals, counts, log_z = forward_backward(*twice)
    true_marginals = np.tensordot(shares, np.eye(n_states)[paths], 1)
    np.testing.assert_allclose(marginals, np.tile(true_marginals, (2, 1)), atol=1e-9)
    assert log_z == pytest.approx(2 * logsumexp(totals))
    assert viterbi(*twice).tolist() == 2 * paths[totals.argmax()].tolist()
    counted = [count_moves(np.tile(p, 2), twice[2], counts.shape, twice[3]) for p in paths]
    np.testing.assert_allclose(counts, np.tensordot(shares, counted, 1), atol=1e-9)


def test_many_states_together_equal_each_sequence_alone_in_float64(monkeypatch):
    rng = np.random.default_rng(0)
    lengths = rng.integers(1, 21, 200)
    scores = (5 * rng.normal(size=(lengths.sum(), 46))).astype(np.float32)
    transitions = 3 * rng.normal(size=(46, 46))
    together = forward_backward(scores, transitions, lengths)
    monkeypatch.setattr(lattice, "LEAST_LOCKSTEP_WORK", np.inf)
    alone = forward_backward(scores.astype(float), transitions, lengths)
    for ours, truth in zip(together, alone, strict=True):
        np.testing.assert_allclose(ours, truth, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_million_steps_stay_finite_and_normalised(dtype):
    rng = np.random.default_rng(0)
    scores = (rng.normal(size=(10**6, 3)) * rng.choice([0.1, 300], (10**6, 1))).astype(dtype)
    scores[::7, 1] = -np.inf
    transitions, lengths = 12 * np.eye(3), np.array([10**6])
    marginals, counts, log_z = forward_backward(scores, transitions, lengths)
    np.testing.assert_allclose(marginals.sum(axis=1), 1, atol=1e-6)
    assert counts.sum() == pytest.approx(10**6 - 1, rel=1e-6)
    assert not marginals[::7, 1].any()
    best = path_score(scores.astype(float), transitions, viterbi(scores, transitions, lengths))
    assert best <= log_z <= best + 10**6 * np.log(3)


def test_no_samples():
    chain = np.empty((0, 3)), np.zeros((3, 3)), np.empty(0, int)
    marginals, counts, log_z = forward_backward(*chain)
    assert (marginals.shape, counts.sum(), log_z, len(viterbi(*chain))) == ((0, 3), 0, 0, 0)
