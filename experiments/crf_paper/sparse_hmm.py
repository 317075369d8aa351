"""The sparse HMM of Makonin, Popowich, Bajić, Gill and Bartram, as the paper's first baseline."""

import numpy as np
from scipy.sparse import csr_array

from experiments.baselines import complete_rows
from nilmtk_crf.base import ArrayDisaggregator
from nilmtk_crf.paper.labels import JointLabels
from nilmtk_crf.paper.templates import UNKNOWN, places_in
from nilmtk_crf.recording import Recording


class SparseHMM(ArrayDisaggregator):
    """One HMM over the joint states seen in training, with counted, unsmoothed probabilities.

    As in its authors' code, a sample is decoded from its own reading and the one before, and
    everything is off where training makes that pair impossible.
    """

    def _configure(self) -> None:
        self.MODEL_NAME = "Sparse HMM"

    def _fit(self, mains: Recording, watts: np.ndarray) -> None:
        mains, watts = complete_rows(mains, watts)
        self.labels_, labels = JointLabels.learn(watts, self.appliances_, "makonin")
        self.readings_, readings = np.unique(np.rint(mains.mains), return_inverse=True)
        follows = np.delete(np.arange(len(mains)), mains.starts)
        n_labels = len(self.labels_)
        self.prior_ = np.bincount(labels) / len(labels)
        self.moves_ = _shares(labels[follows - 1], labels[follows], (n_labels, n_labels))
        self.emissions_ = _shares(labels, readings, (n_labels, len(self.readings_))).T.tocsr()

    def _predict(self, mains: Recording, unbiased: bool) -> np.ndarray:
        now = places_in(self.readings_, np.rint(mains.mains))
        opens_run = len(self.readings_)
        before = np.roll(now, 1)
        before[mains.starts] = opens_run
        watts = np.zeros((len(mains), len(self.appliances_)), np.float32)
        levels = self.labels_.watts(mean=unbiased)

        known = np.flatnonzero((now != UNKNOWN) & (before != UNKNOWN))
        known = known[np.argsort(before[known], kind="stable")]
        earlier, firsts = np.unique(before[known], return_index=True)
        for reading, samples in zip(earlier, np.split(known, firsts)[1:], strict=True):
            arriving = self.prior_ if reading == opens_run else self._arriving(reading)
            distinct, which = np.unique(now[samples], return_inverse=True)
            scores = self.emissions_[distinct].toarray() * arriving
            best = levels[scores.argmax(axis=1)] * scores.any(axis=1, keepdims=True)
            watts[samples] = best[which]
        return watts

    def _arriving(self, reading: int) -> np.ndarray:
        """The probability of the best way into each label, one sample after `reading`."""
        emitters = self.emissions_[[reading]]
        weights = self.prior_[emitters.indices] * emitters.data
        return (weights[:, None] * self.moves_[emitters.indices].toarray()).max(axis=0)


def _shares(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> csr_array:
    """How often each column goes with each row, as a share of the row."""
    return csr_array((1 / np.bincount(rows)[rows], (rows, columns)), shape)
