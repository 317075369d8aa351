"""All that a search may know about the data."""

from collections.abc import Sequence
from typing import Protocol

Chain = tuple[int, ...]  # appliances by position, the target last


class Judge(Protocol):
    def losses(self, chains: Sequence[Chain]) -> list[float]:
        """How badly each chain predicts its target. Ask for many at once: they run in parallel."""

    def comparable_losses(self, chains: Sequence[Chain]) -> list[float]:
        """The same, in one unit for all targets, so that they can be added."""

    def passes(self, chain: Chain) -> bool:
        """Whether `chain` is a safer bet than its target's lone model, noise considered."""

    def energy_share(self, appliance: int) -> float:
        """The appliance's share of all the appliances' energy."""


def best_of(judge: Judge, chains: Sequence[Chain]) -> Chain:
    """The chain with the lowest loss; the shortest of equals."""
    ranked = zip(judge.losses(chains), map(len, chains), chains, strict=True)
    return min(ranked)[2]
