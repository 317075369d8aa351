from itertools import pairwise, permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nilmtk_mc.chaining.chains import nodes_of
from nilmtk_mc.searches import SEARCHES, exhaustive, gba


class TableJudge:
    """Losses drawn at random, or given."""

    def __init__(self, n, seed=0, given=None, noise=0.0):
        rng = np.random.default_rng(seed)
        self.table = {chain: rng.uniform(5, 6) for chain in exhaustive.all_chains(n, n)}
        self.table |= given or {}
        self.shares, self.noise, self.asked = rng.dirichlet(np.ones(n)), noise, set()

    def losses(self, chains):
        self.asked |= set(chains)
        return [self.table[chain] for chain in chains]

    comparable_losses = losses

    def passes(self, chain):
        return self.table[chain] < self.table[chain[-1:]] - self.noise

    def energy_share(self, appliance):
        return self.shares[appliance]


def weight_of(path, weights):
    return sum(weights[edge] for edge in pairwise(path))


@given(n=st.integers(1, 6), k=st.integers(1, 6), seed=st.integers(0, 999))
def test_lightest_paths_match_enumeration(n, k, seed):
    weights = np.random.default_rng(seed).normal(size=(n, n))
    for target, path in enumerate(gba.lightest_paths(weights, min(k, n))):
        candidates = exhaustive.by_target(n, min(k, n))[target]
        assert path == min(candidates, key=lambda chain: weight_of(chain, weights))


def test_a_negative_cycle_is_walked_once():
    weights = np.full((3, 3), 9.0)
    weights[0, 1], weights[1, 0], weights[1, 2] = -5, -4, -1
    assert gba.lightest_paths(weights, 3) == [(1, 0), (0, 1), (0, 1, 2)]
    assert gba.lightest_paths(weights, 2) == [(1, 0), (0, 1), (1, 2)]


def test_a_planted_path_is_found_among_twenty_appliances():
    weights = np.random.default_rng(0).uniform(-0.1, 1, (20, 20))
    order = tuple(np.random.default_rng(1).permutation(20).tolist())
    weights[order[:-1], order[1:]] = -5
    assert gba.lightest_paths(weights, 20)[order[-1]] == order


@pytest.mark.parametrize(("k", "count"), [(1, 5), (2, 25), (3, 55), (4, 75), (5, 80)])
def test_exhaustive_search_finds_each_best_chain_with_the_papers_sub_model_counts(k, count):
    judge = TableJudge(5)
    for target, chain in enumerate(exhaustive.choose(judge, 5, k)):
        rivals = [loss for c, loss in judge.table.items() if c[-1] == target and len(c) <= k]
        assert judge.table[chain] == min(rivals)
    assert len(nodes_of(judge.asked)) == count == exhaustive.size(5, k)[0]


def test_checked_search_drops_a_path_that_loses_and_a_gain_within_noise():
    losses = dict.fromkeys(exhaustive.all_chains(3, 3), 10.0)
    losses |= {(0, 1): 9.9, (1, 2): 7, (0, 1, 2): 12, (2, 0): 15, (2, 1): 15}
    assert gba.choose(TableJudge(3, given=losses), 3, 3) == [(0,), (0, 1), (0, 1, 2)]
    assert gba.choose_checked(TableJudge(3, given=losses, noise=0.5), 3, 3) == [(0,), (1,), (1, 2)]


@pytest.mark.parametrize("seed", range(5))
def test_single_chains_match_enumeration(seed):
    def total(order, shares):
        return sum(judge.table[order[: i + 1]] / shares[a] for i, a in enumerate(order))

    judge = TableJudge(4, seed)
    best = min(permutations(range(4)), key=lambda order: total(order, np.ones(4)))
    chains = SEARCHES["single_exhaustive"].choose(judge, 4, 4)
    assert sorted(chains, key=len) == [best[: i + 1] for i in range(4)]

    judge = TableJudge(3, seed)
    beam = sorted(permutations(range(3), 2), key=lambda order: total(order, judge.shares))[:3]
    orders = [order for order in permutations(range(3)) if order[:2] in beam]
    chains = SEARCHES["single_greedy"].choose(judge, 3, 3)
    assert max(chains, key=len) == min(orders, key=lambda order: total(order, judge.shares))


@pytest.mark.parametrize("name", SEARCHES)
def test_no_search_exceeds_its_stated_size(name):
    judge = TableJudge(5, seed=3)
    chains = SEARCHES[name].choose(judge, 5, 5)
    sub_models, scored = SEARCHES[name].size(5, 5)
    assert len(nodes_of([*judge.asked, *chains])) <= sub_models
    assert len(judge.asked) <= scored
