"""The exact factorial hidden Markov model as a sub-model, with the watts of NILMTK's FHMMExact."""

from contextlib import suppress
from functools import reduce
from typing import Any

import numpy as np
from pydantic import NonNegativeInt
from sklearn.utils.extmath import cartesian

from nilmtk_crf import lattice
from nilmtk_crf.recording import Recording
from nilmtk_crf.support.params import Params
from nilmtk_crf.support.saving import check_array
from nilmtk_mc.submodels.frame_adapter import column_of, two_meters
from nilmtk_mc.submodels.hmm import Hmm, fit_hmm, log_densities
from nilmtk_mc.submodels.interface import SubModel
from nilmtk_mc.submodels.levels import states_of

STARTS = 3  # now and then a random start ends with every state at about the same watts
# Training fails on a meter that never changes. This much noise is lost when watts are rounded.
DITHER_WATTS = 0.01
LEAST_CHANCE = 1e-12  # of a move that training never saw
VARIANCE = 5.0  # of mains around the sum of the states, as NILMTK fixes it


class FHMMParams(Params):
    num_of_states: NonNegativeInt = 2
    """States of the appliance, and of the rest of mains. 0 leaves the number to NILMTK."""


class StockFHMM(SubModel):
    PARAMS = FHMMParams

    _chains: dict[str, Hmm]  # by meter

    def fit(self, mains: Recording, watts: np.ndarray, parent: SubModel | None) -> None:
        steady = {"start": np.ones(1), "moves": np.ones((1, 1)), "means": np.nanmedian(watts)[None]}
        best = {column_of(self.appliance): steady}
        rng = np.random.RandomState(self.seed % 2**32)
        noise = rng.uniform(0, DITHER_WATTS, (2, len(watts))).astype(np.float32)
        dithered = mains.without([-DITHER_WATTS - noise[0]]), watts + noise[1]
        meters = two_meters(self.appliance, *dithered)
        n_states = self.options(self.recipe)["num_of_states"]
        for _ in range(STARTS):
            with suppress(ValueError):
                fit = {
                    name: fit_hmm(own, n_states or len(states_of(own, rng)), rng)
                    for name, own in meters.items()
                }
                best = max(best, fit, key=self._span)
            if self._span(best) >= np.nanstd(watts) / 2:
                break
        self._chains = {name: _loosened(chain) for name, chain in best.items()}

    def _span(self, chains: dict[str, Hmm]) -> float:
        return float(np.ptp(chains[column_of(self.appliance)]["means"]))

    def predict(self, mains: Recording, unbiased: bool) -> np.ndarray:
        chains = self._chains.values()
        start, moves = (reduce(np.kron, (own[key] for own in chains)) for key in ("start", "moves"))
        combinations = cartesian([np.ravel(own["means"]).astype(np.float64) for own in chains])
        scores = log_densities(mains.mains, combinations.sum(axis=1), np.full(len(start), VARIANCE))
        with np.errstate(divide="ignore"):
            scores[mains.starts] += np.log(start)
            path = lattice.viterbi(scores, np.log(moves, dtype=np.float64), mains.lengths)
        own = combinations[:, list(self._chains).index(column_of(self.appliance))]
        return np.maximum(own.round(), 0).astype(np.float32)[path]

    def export(self) -> Any:
        return self._chains

    def restore(self, tree: Any) -> None:
        for name in {column_of(self.appliance), *tree}:
            _check(tree[name])
        self._chains = tree


def _check(chain: Hmm) -> None:
    n, floats = len(chain["start"]), (np.float64, np.float32)
    check_array(chain["start"], "FHMM's start", (n,), *floats)
    check_array(chain["moves"], "FHMM's moves", (n, n), *floats)
    check_array(np.ravel(chain["means"]), "FHMM's means", (n,), *floats)
    chances = np.vstack([chain["start"], chain["moves"]])
    if chances.min() < 0 or not np.allclose(chances.sum(axis=1), 1):
        raise ValueError("FHMM's start and moves must be probabilities.")


def _loosened(chain: Hmm) -> Hmm:
    """The chain with no start or move ruled out.

    NILMTK fits one sequence, so it learns that every run starts in the state that training did.
    """
    moves = np.maximum(chain["moves"], LEAST_CHANCE)
    start = np.full(len(moves), 1 / len(moves))
    return chain | {"start": start, "moves": moves / moves.sum(axis=1, keepdims=True)}
