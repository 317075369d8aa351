"""Scores of chains on held-out rows, and whether one chain's lead is more than noise."""

from collections.abc import Sequence

import numpy as np

from nilmtk_crf.host import metrics
from nilmtk_crf.recording import Recording
from nilmtk_crf.support.workers import Workers
from nilmtk_mc.chaining.chains import ChainRunner, node_of, nodes_of
from nilmtk_mc.chaining.pool import Pool
from nilmtk_mc.searches.judge import Chain

N_BLOCKS = 24  # stretches of the rows whose errors are taken as independent
STANDARD_ERRORS = 2.0  # a lead that counts as more than noise
PREDICTION_BYTES = 2**28  # of predictions kept for chains that share a beginning


class Scorer:
    """The searches' `Judge`. It trains what a chain needs, and runs each chain once.

    A chain is scored on the rows where its target has a label. Every appliance must have some.
    """

    def __init__(
        self,
        pool: Pool,
        mains: Recording,
        watts: np.ndarray,
        metric: str,
        on_watts: Sequence[float],
        workers: Workers,
    ) -> None:
        self._pool, self._watts, self._on_watts = pool, watts, on_watts
        self._runner = ChainRunner(pool.models, mains, workers)
        self._tallies: dict[Chain, np.ndarray] = {}
        self._mean_watts = np.asarray(np.nanmean(watts, axis=0, dtype=np.float64))
        self.go_by(metric)

    def go_by(self, metric: str) -> None:
        """Set each target's metric. One that is never on has neither F1 nor SAE, and gets MAE."""
        least = self._on_watts if metric == "f1" else metrics.OTHER_ON_WATTS
        ever_on = np.nanmax(self._watts, axis=0) >= least
        self.metrics = [metric if is_on else "mae" for is_on in ever_on]

    @property
    def scored(self) -> list[Chain]:
        return list(self._tallies)

    def score(self, chain: Chain, metric: str | None = None) -> float:
        """A scored chain's MAE, SAE or F1; by default the one that its target goes by."""
        metric = metric or self.metrics[chain[-1]]
        loss = float(_loss(self._tallies[chain].sum(axis=1), metric))
        return 1 - loss if metric == "f1" else loss

    def losses(self, chains: Sequence[Chain]) -> list[float]:
        self._measure(chains)
        return [float(_loss(self._tallies[c].sum(axis=1), self.metrics[c[-1]])) for c in chains]

    def comparable_losses(self, chains: Sequence[Chain]) -> list[float]:
        losses = self.losses(chains)
        return losses if len(set(self.metrics)) == 1 else [self.score(c, "mae") for c in chains]

    def passes(self, chain: Chain) -> bool:
        alone = chain[-1:]
        better, worse = self._clearly_beats(chain, alone), self._clearly_beats(alone, chain)
        return self._pool.models[node_of(chain)].earns_its_chain(better, worse)

    def energy_share(self, appliance: int) -> float:
        return float(self._mean_watts[appliance] / (self._mean_watts.sum() or 1))

    def _clearly_beats(self, chain: Chain, other: Chain) -> bool:
        """Whether `chain` has the lower loss by more than noise."""
        loss, other_loss = self.losses([chain, other])
        # Jackknife: the lead with each block left out in turn.
        leads = self._losses_without_each_block(other) - self._losses_without_each_block(chain)
        standard_error = np.sqrt((len(leads) - 1) * leads.var())
        # A model that is worse than always-off needs less protection from a lucky rival.
        useless = self.score(other, "mae") > self._mean_watts[other[-1]]
        return bool(other_loss - loss > STANDARD_ERRORS / (2 if useless else 1) * standard_error)

    def _losses_without_each_block(self, chain: Chain) -> np.ndarray:
        tally = self._tallies[chain]
        return _loss(tally.sum(axis=1, keepdims=True) - tally, self.metrics[chain[-1]])

    def _measure(self, chains: Sequence[Chain]) -> None:
        new = sorted(set(chains) - self._tallies.keys())
        self._pool.train(nodes_of(new, self._pool.second_passes))
        room = max(PREDICTION_BYTES // (4 * len(self._watts)), 8)
        for start in range(0, len(new), room // 2):
            if len(self._runner.predictions) > room:
                self._runner.predictions.clear()
            batch = new[start : start + room // 2]
            for chain, predicted in zip(batch, self._runner.run(batch), strict=True):
                self._tallies[chain] = self._tally(chain[-1], predicted)

    def _tally(self, target: int, predicted: np.ndarray) -> np.ndarray:
        """The sums that the three metrics are made of, (sums, blocks)."""
        labelled = ~np.isnan(self._watts[:, target])
        truth, predicted = self._watts[labelled, target], predicted[labelled]
        blocks = np.unique(np.linspace(0, len(truth), N_BLOCKS, endpoint=False, dtype=int))
        is_on, seems_on = truth >= self._on_watts[target], predicted >= self._on_watts[target]
        terms = (np.ones_like(is_on), np.abs(predicted - truth), predicted, truth)
        terms += (is_on & seems_on, is_on != seems_on)  # type: ignore[assignment]
        return np.array([np.add.reduceat(term, blocks, dtype=np.float64) for term in terms])


def _loss(sums: np.ndarray, metric: str) -> np.ndarray:
    rows, error, predicted, truth, hits, misses = sums
    if metric == "mae":
        return error / np.maximum(rows, 1)
    return (
        metrics.sae_of_sums(truth, predicted) if metric == "sae" else metrics.f1_loss(hits, misses)
    )
