"""One chain through all appliances (Jia et al., 2019): each one's chain is a prefix of it."""

from itertools import permutations

from nilmtk_mc.searches.exhaustive import all_chains
from nilmtk_mc.searches.judge import Chain, Judge

BEAM_WIDTH = 3
LEAST_SHARE = 1e-6


def choose_exhaustive(judge: Judge, n_appliances: int, max_length: int) -> list[Chain]:
    """Opt-SC: the order with the lowest summed loss."""
    chains = all_chains(n_appliances, n_appliances)
    loss = dict(zip(chains, judge.comparable_losses(chains), strict=True))
    orders = permutations(range(n_appliances))
    return _prefixes(min(orders, key=lambda order: sum(loss[c] for c in _prefixes(order))))


def choose_greedy(judge: Judge, n_appliances: int, max_length: int) -> list[Chain]:
    """Gre-SC: a beam search on each appliance's loss over its energy share, summed."""
    beam: dict[Chain, float] = {(): 0.0}
    for _ in range(n_appliances):
        grown = [(*chain, a) for chain in beam for a in range(n_appliances) if a not in chain]
        costs = {
            chain: beam[chain[:-1]] + loss / max(judge.energy_share(chain[-1]), LEAST_SHARE)
            for chain, loss in zip(grown, judge.comparable_losses(grown), strict=True)
        }
        beam = dict(sorted(costs.items(), key=lambda item: item[1])[:BEAM_WIDTH])
    return _prefixes(next(iter(beam)))


def greedy_size(n_appliances: int, max_length: int) -> tuple[int, int]:
    chains = n_appliances + BEAM_WIDTH * sum(range(n_appliances))
    return chains, chains


def _prefixes(order: Chain) -> list[Chain]:
    return [order[: order.index(target) + 1] for target in range(len(order))]
