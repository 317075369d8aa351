"""NILMTK's exact factorial hidden Markov model as a sub-model."""

from contextlib import suppress
from types import SimpleNamespace
from typing import Any

import numpy as np
from nilmtk.disaggregate.fhmm_exact import create_combined_hmm
from pydantic import NonNegativeInt

from nilmtk_crf.recording import Recording
from nilmtk_crf.support.params import Params
from nilmtk_crf.support.saving import check_array
from nilmtk_mc.submodels.frame_adapter import FrameAdapter, new_model
from nilmtk_mc.submodels.interface import SubModel

STARTS = 3  # now and then a random start ends with every state at about the same watts
# hmmlearn fails on a meter that never changes. This much noise is lost when watts are rounded.
DITHER_WATTS = 0.01
LEAST_CHANCE = 1e-12  # of a move that training never saw

Chains = dict[str, dict[str, np.ndarray]]  # each meter's start, moves and means


class FHMMParams(Params):
    num_of_states: NonNegativeInt = 2
    """States of the appliance, and of the rest of mains. 0 leaves the number to NILMTK."""


class StockFHMM(FrameAdapter):
    PARAMS = FHMMParams

    def fit(self, mains: Recording, watts: np.ndarray, parent: SubModel | None) -> None:
        steady = {"start": np.ones(1), "moves": np.ones((1, 1)), "means": np.nanmedian(watts)[None]}
        best = {self.column: steady}
        with self.contained():
            noise = np.random.uniform(0, DITHER_WATTS, (2, len(watts))).astype(np.float32)
            dithered = mains.without([-DITHER_WATTS - noise[0]]), watts + noise[1]
            for _ in range(STARTS):
                # Fewer rows than states, or a state that died out.
                with suppress(ValueError, IndexError):
                    fit = _chains_of(self.fitted_model(*dithered))
                    if self._span(fit) > self._span(best):
                        best = fit
                if self._span(best) >= np.nanstd(watts) / 2:
                    break
        self.restore({name: _loosened(chain) for name, chain in best.items()})

    def _span(self, fit: Chains) -> float:
        return float(np.ptp(fit[self.column]["means"]))

    def export(self) -> Any:
        return _chains_of(self.model)

    def restore(self, tree: Any) -> None:
        for name in {self.column, *tree}:
            _check(tree[name])
        self.model = new_model(self.recipe)
        self.model.individual = {
            name: SimpleNamespace(
                startprob_=hmm["start"], transmat_=hmm["moves"], means_=hmm["means"]
            )
            for name, hmm in tree.items()
        }
        self.model.model = create_combined_hmm(self.model.individual)


def _chains_of(model: Any) -> Chains:
    return {
        name: {"start": hmm.startprob_, "moves": hmm.transmat_, "means": hmm.means_}
        for name, hmm in model.individual.items()
    }


def _check(chain: dict[str, np.ndarray]) -> None:
    n, floats = len(chain["start"]), (np.float64, np.float32)
    check_array(chain["start"], "FHMM's start", (n,), *floats)
    check_array(chain["moves"], "FHMM's moves", (n, n), *floats)
    check_array(np.ravel(chain["means"]), "FHMM's means", (n,), *floats)
    chances = np.vstack([chain["start"], chain["moves"]])
    if chances.min() < 0 or not np.allclose(chances.sum(axis=1), 1):
        raise ValueError("FHMM's start and moves must be probabilities.")


def _loosened(chain: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The chain with no start or move ruled out.

    NILMTK fits one sequence, so it learns that every run starts in the state that training did.
    """
    moves = np.maximum(chain["moves"], LEAST_CHANCE)
    start = np.full(len(moves), 1 / len(moves))
    return chain | {"start": start, "moves": moves / moves.sum(axis=1, keepdims=True)}
