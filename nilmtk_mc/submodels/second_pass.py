"""A CRF that reads mains a second time, knowing what the lone models made of it.

It is trained on composite homes, where the lone models make their real mistakes. In the rows
that they were trained on they are nearly always right, and it would learn only to repeat them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from nilmtk_crf.boosted.appliance import ApplianceCRF
from nilmtk_crf.boosted.examples import home_length
from nilmtk_crf.boosted.features import GROUPS, feature_names
from nilmtk_crf.boosted.params import BoostedParams
from nilmtk_crf.boosted.plan import EXACT, plan_for
from nilmtk_crf.boosted.training import refit_trees
from nilmtk_crf.composite.excerpt import excerpt
from nilmtk_crf.composite.homes import CompositeHomes
from nilmtk_crf.composite.labels import OFF_MARGIN, known, standby
from nilmtk_crf.composite.parts import Parts
from nilmtk_crf.composite.strangers import DAY
from nilmtk_crf.recording import Recording

N_HINTS = 2  # signals that it reads besides those of mains
MIX = replace(EXACT, lone_timing=15, running=0.25)
MOST_COPIES, MOST_ROWS = 16, 600_000  # of composite homes: as a multiple of the real rows, in all
MOST_REAL = 0.6  # the share of them that are stretches of the real homes
WHOLE_SHARE = 0.5  # of the days, those on which all other appliances are taken off


@dataclass(frozen=True)
class Practice:
    """Composite homes with all the appliances. Arrays are (samples, appliances)."""

    mains: Recording
    watts: np.ndarray
    estimates: np.ndarray  # by the lone models
    real_rows: int  # in the recording that they were made from


def practice_homes(mains: Recording, watts: np.ndarray, seed: int) -> tuple[Recording, np.ndarray]:
    n_rows, length = min(MOST_COPIES * len(mains), MOST_ROWS), home_length(mains)
    offs = [standby(known(own)) + OFF_MARGIN for own in watts.T]
    parts = Parts.of(*excerpt(mains, watts, offs), offs)
    homes = CompositeHomes(parts, length, replace(MIX, real=min(len(mains) / n_rows, MOST_REAL)))
    return homes.draw(-(-n_rows // length), np.random.default_rng(seed))


def with_hints(mains: Recording, before: Sequence[np.ndarray], own: np.ndarray) -> Recording:
    """The residual, with two more signals: the watts taken off, and the target's lone estimate."""
    residual = mains.without(before)
    return replace(residual, signals=np.column_stack([residual.signals, sum(before), own]))


def fit(
    lone: ApplianceCRF, practice: Practice, target: int, params: BoostedParams, seed: int
) -> ApplianceCRF:
    """One model for all the target's chains: other appliances are taken off from day to day."""
    watts = np.ascontiguousarray(practice.watts[:, target])
    # A plug without a mains meter has no labels here: any real background may hide its appliance.
    if not lone.score_trees or not (watts > lone.states.bounds[0]).any():
        return lone
    mains, rng = practice.mains, np.random.default_rng(seed)
    others = np.delete(practice.estimates, target, axis=1)
    day = (np.arange(len(mains)) * mains.period // DAY).astype(int)
    shares = np.minimum(rng.random((day[-1] + 1, 1)) / (1 - WHOLE_SHARE), 1)
    removed = rng.random((len(shares), others.shape[1])) < shares
    hinted = with_hints(mains, list((others * removed[day]).T), practice.estimates[:, target])
    features = feature_names(hinted.signals.shape[1], mains.period, params.feature_groups or GROUPS)
    plan = plan_for(practice.real_rows, mains.period, params)
    return refit_trees(replace(lone, features=features), hinted, watts, plan, seed)
