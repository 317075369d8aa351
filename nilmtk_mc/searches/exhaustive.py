"""Every chain: Opt-MC takes each appliance's best, and Ave-MC is their mean."""

from itertools import permutations
from math import comb, perm

from nilmtk_mc.searches.judge import Chain, Judge, best_of


def all_chains(n_appliances: int, max_length: int) -> list[Chain]:
    lengths = range(1, max_length + 1)
    return [chain for length in lengths for chain in permutations(range(n_appliances), length)]


def by_target(n_appliances: int, max_length: int) -> list[list[Chain]]:
    chains = all_chains(n_appliances, max_length)
    return [[chain for chain in chains if chain[-1] == target] for target in range(n_appliances)]


def choose(judge: Judge, n_appliances: int, max_length: int) -> list[Chain]:
    judge.losses(all_chains(n_appliances, max_length))
    return [best_of(judge, chains) for chains in by_target(n_appliances, max_length)]


def size(n_appliances: int, max_length: int) -> tuple[int, int]:
    sub_models = n_appliances * sum(comb(n_appliances - 1, k) for k in range(max_length))
    return sub_models, sum(perm(n_appliances, k + 1) for k in range(max_length))
