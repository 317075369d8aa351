"""NILMTK's exact factorial hidden Markov model as a sub-model."""

from collections.abc import Hashable
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

import numpy as np
from nilmtk.disaggregate.fhmm_exact import create_combined_hmm

from nilmtk_crf.host.params import read_params, whole
from nilmtk_crf.recording import Recording
from nilmtk_mc.submodels.base import Recipe, SubModel
from nilmtk_mc.submodels.wrapped import Wrapped

PARAMS = {"num_of_states": whole(2, least=0)}
STARTS = 3  # now and then a random start ends with every state at about the same watts
# hmmlearn fails on a meter that never changes. This much noise is lost when watts are rounded.
DITHER_WATTS = 0.01


class StockFHMM(Wrapped):
    def __init__(self, recipe: Recipe, appliance: Hashable, seed: int) -> None:
        super().__init__(recipe, appliance, seed)
        read_params(recipe.params, PARAMS, "The sub-model 'fhmm'")

    def fit(self, mains: Recording, watts: np.ndarray, parent: SubModel | None) -> None:
        steady = {"start": np.ones(1), "moves": np.ones((1, 1)), "means": np.median(watts)[None]}
        best = {self.column: steady}
        with self.contained():
            noise = np.random.uniform(0, DITHER_WATTS, (2, len(watts))).astype(np.float32)
            dithered = mains.without([-DITHER_WATTS - noise[0]]), watts + noise[1]
            for _ in range(STARTS):
                with suppress(ValueError):  # fewer rows than states, or a state that died out
                    fit = _chains_of(self.fitted_model(*dithered))
                    if _is_finite(fit) and self._span(fit) > self._span(best):
                        best = fit
                if self._span(best) >= watts.std() / 2:
                    break
        self.restore(best)

    def _span(self, fit: dict[str, dict[str, np.ndarray]]) -> float:
        return float(np.ptp(fit[self.column]["means"]))

    def export(self) -> Any:
        return _chains_of(self.model)

    def restore(self, tree: Any) -> None:
        self.model = self.new_model()
        self.model.individual = {
            name: SimpleNamespace(
                startprob_=hmm["start"], transmat_=hmm["moves"], means_=hmm["means"]
            )
            for name, hmm in tree.items()
        }
        self.model.model = create_combined_hmm(self.model.individual)


def _chains_of(model: Any) -> dict[str, dict[str, np.ndarray]]:
    chains = {}
    for name, hmm in model.individual.items():
        moves = hmm.transmat_.copy()
        moves[moves.sum(axis=1) == 0] = 1 / len(moves)  # a state that was never left
        chains[name] = {"start": hmm.startprob_, "moves": moves, "means": hmm.means_}
    return chains


def _is_finite(fit: dict[str, dict[str, np.ndarray]]) -> bool:
    return all(np.isfinite(array).all() for hmm in fit.values() for array in hmm.values())
