"""The trees of every appliance, and the network that gives them all a second opinion."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from nilmtk_crf.boosted.appliance import Opinion
from nilmtk_crf.boosted.features import Features
from nilmtk_crf.boosted.model import BoostedCRF
from nilmtk_crf.composite.labels import metered_rows, one_standby
from nilmtk_crf.neural.network import Network
from nilmtk_crf.neural.params import NeuralParams
from nilmtk_crf.neural.training import steps_wanted, train
from nilmtk_crf.recording import Recording
from nilmtk_crf.support.keras_models import require_keras
from nilmtk_crf.support.params import Params
from nilmtk_crf.support.workers import Workers, derive_seed

# In a new home the models miss far more runs than they make up, so the network leans towards on.
LEANING = 0.5  # added to the scores of the on states


class Output(NamedTuple):
    """Where an appliance's second opinion comes from."""

    network: int
    column: int


class Start(NamedTuple):
    """A fitted model to begin from."""

    model: NeuralCRF
    appliances: list[Hashable]

    def others(self, given: Sequence[Hashable]) -> list[Hashable]:
        return [name for name in self.appliances if name not in given]


@dataclass(frozen=True)
class NeuralCRF(BoostedCRF):
    PARAMS: ClassVar[type[Params]] = NeuralParams

    networks: list[Network]  # one, and those that appliances were kept with from a start
    outputs: list[Output]

    @classmethod
    def fit(
        cls,
        mains: Recording,
        watts: np.ndarray,
        appliances: Sequence[Hashable],
        params: Mapping[str, Any],
        workers: Workers,
        start: Start | None = None,
    ) -> NeuralCRF:
        """With a `start`, its other appliances follow those that are given."""
        require_keras()
        trees = BoostedCRF.fit(mains, watts, appliances, params, workers).appliances
        if not (keep := np.any([metered_rows(mains, own) for own in watts.T], axis=0)).all():
            mains, watts = mains.select(keep), watts[keep]
        # The network sees them in one order, so that the order given does not change the result.
        order = sorted(range(len(appliances)), key=lambda i: repr(appliances[i]))
        names, fixed = [appliances[i] for i in order], params["states"] or {}
        columns = [
            column if name in fixed else one_standby(mains, column)
            for name, column in zip(names, watts.T[order], strict=True)
        ]
        network = train(
            mains,
            np.column_stack(columns),
            [trees[i].states for i in order],
            params["n_steps"] or steps_wanted(len(mains) * mains.period),
            derive_seed(params["seed"], "network"),
            workers.verbose,
            start and start.model.first_network(start.appliances, names),
        )
        outputs = [Output(0, names.index(name)) for name in appliances]
        model = cls([own.for_averaging() for own in trees], [network], outputs)
        return model._keeping(start, appliances) if start else model

    def first_network(
        self, own: list[Hashable], wanted: list[Hashable]
    ) -> tuple[Network, list[int | None]]:
        """The network that knows most of the wanted appliances, and its column for each."""
        known = [self.outputs[own.index(name)] if name in own else None for name in wanted]
        best = int(np.bincount([o.network for o in known if o], minlength=1).argmax())
        return self.networks[best], [o.column if o and o.network == best else None for o in known]

    def _keeping(self, start: Start, given: Sequence[Hashable]) -> NeuralCRF:
        """With the start's appliances that were not given, or that never ran, as they were."""
        chosen = [(self, i) for i in range(len(given))]
        for i, name in enumerate(start.appliances):
            if name not in given:
                chosen.append((start.model, i))
            elif self.appliances[given.index(name)].score_trees is None:
                chosen[given.index(name)] = start.model, i
        used = [model.networks[model.outputs[i].network] for model, i in chosen]
        networks = list(dict.fromkeys(used))
        outputs = [
            Output(networks.index(network), model.outputs[i].column)
            for network, (model, i) in zip(used, chosen, strict=True)
        ]
        return NeuralCRF([model.appliances[i] for model, i in chosen], networks, outputs)

    def opinions(self, features: Features, workers: Workers) -> list[Opinion | None]:
        results = [network.predict(features.mains) for network in self.networks]
        for scores, _ in results:
            scores[:, 1:] += LEANING
        return [
            Opinion(*(table[:, : len(states), column] for table in results[network]))
            for states, (network, column) in zip(self.states, self.outputs, strict=True)
        ]

    def export(self) -> Any:
        networks = [network.export() for network in self.networks]
        return {"trees": super().export(), "networks": networks, "outputs": self.outputs}

    @classmethod
    def restore(cls, tree: Any, params: Mapping[str, Any]) -> NeuralCRF:
        n_signals = 1 + len(params["extra_signals"])
        networks = [Network.restore(own, n_signals) for own in tree["networks"]]
        trees = BoostedCRF.restore(tree["trees"], params).appliances
        model = cls(trees, networks, [Output(*own) for own in tree["outputs"]])
        for states, (network, column) in zip(model.states, model.outputs, strict=True):
            if not np.array_equal(networks[network].levels[: len(states), column], states.levels):
                raise ValueError("its network and its trees have different states.")
        return model
