"""The paper's preset: one joint chain, or several where appliances were not metered together."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Self

import numpy as np

from nilmtk_crf.paper.chain import JointChain, PaperParams
from nilmtk_crf.recording import Recording
from nilmtk_crf.states import States
from nilmtk_crf.support.params import Params
from nilmtk_crf.support.workers import Workers

LEAST_SHARED = 0.8  # of an appliance's labelled rows, which a joint label must leave it


@dataclass(frozen=True)
class PaperCRF:
    PARAMS: ClassVar[type[Params]] = PaperParams

    chains: list[JointChain]
    groups: list[list[int]]  # the appliances of each chain

    @property
    def states(self) -> list[States]:
        return self._by_appliance(chain.labels.states for chain in self.chains)

    @property
    def objectives(self) -> list[float]:
        """The objective after each iteration of training, summed over the chains."""
        each = [chain.objectives for chain in self.chains]
        return [sum(own[: i + 1][-1] for own in each) for i in range(max(map(len, each)))]

    @classmethod
    def fit(
        cls,
        mains: Recording,
        watts: np.ndarray,
        appliances: Sequence[Hashable],
        params: Mapping[str, Any],
        workers: Workers,
    ) -> Self:
        groups = metered_together(mains, watts, appliances)
        chains = [
            JointChain.fit(mains, watts[:, group], [appliances[i] for i in group], params, workers)
            for group in groups
        ]
        return cls(chains, groups)

    def watts(self, mains: Recording, estimate: str, workers: Workers) -> np.ndarray:
        columns = (chain.watts(mains, estimate, workers).T for chain in self.chains)
        return np.column_stack(self._by_appliance(columns))

    def best_states(self, mains: Recording, workers: Workers) -> np.ndarray:
        columns = (chain.best_states(mains, workers).T for chain in self.chains)
        return np.column_stack(self._by_appliance(columns))

    def probabilities(self, mains: Recording, workers: Workers) -> list[np.ndarray]:
        return self._by_appliance(chain.probabilities(mains, workers) for chain in self.chains)

    def export(self) -> Any:
        return asdict(self)

    @classmethod
    def restore(cls, tree: Any, params: Mapping[str, Any]) -> Self:
        if "chains" not in tree:  # format 1 holds the one chain itself
            tree = {"chains": [tree], "groups": [list(range(len(tree["labels"]["states"])))]}
        model = cls([JointChain.restore(chain) for chain in tree["chains"]], tree["groups"])
        if sorted(i for group in model.groups for i in group) != list(range(len(model.states))):
            raise ValueError("each appliance must be in one chain.")
        return model

    def _by_appliance(self, by_chain: Iterable[Iterable[Any]]) -> list[Any]:
        found: dict[int, Any] = {}
        for group, own in zip(self.groups, by_chain, strict=True):
            found.update(zip(group, own, strict=True))
        return [found[appliance] for appliance in range(len(found))]


def metered_together(
    mains: Recording, watts: np.ndarray, appliances: Sequence[Hashable]
) -> list[list[int]]:
    """Groups of appliances that can share a joint label, which needs a reading of each.

    In a group, no appliance loses a building or more than a few of its rows.
    """
    labelled = ~np.isnan(watts)

    def buildings(rows: np.ndarray) -> set[int]:
        return set(mains.buildings[np.logical_or.reduceat(rows, mains.starts)].tolist())

    def fit_together(group: list[int]) -> bool:
        shared = np.asarray(labelled[:, group].all(axis=1))
        return all(
            shared.sum() >= LEAST_SHARED * own.sum() and buildings(shared) == buildings(own)
            for own in labelled[:, group].T
        )

    everything = list(range(len(appliances)))
    if fit_together(everything):
        return [everything]
    groups: list[list[int]] = []
    # By name, so that the order in which the appliances are given changes nothing.
    for appliance in sorted(everything, key=lambda i: repr(appliances[i])):
        if group := next((group for group in groups if fit_together([*group, appliance])), None):
            group.append(appliance)
        else:
            groups.append([appliance])
    return groups
