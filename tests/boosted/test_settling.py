from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from nilmtk_crf import LinearChainCRFDisaggregator as CRF
from nilmtk_crf.boosted.features import Features
from nilmtk_crf.boosted.settling import LATER_GAIN, SETTLED_LEAD, add_scores
from nilmtk_mc.datasets import simulate_house
from tests.boosted.test_forest import random_forest, random_table, replayed
from tests.helpers import fitted, recording


@given(seed=st.integers(0, 99), checks=st.sampled_from([(), (1,), (1, 3)]))
def test_a_row_skips_the_trees_after_the_check_at_which_it_leads(seed, checks):
    rng = np.random.default_rng(seed)
    forest, table = random_forest(16, rng), random_table(40, rng)
    first = rng.normal(0, 3, (40, 3)).astype(np.float32)
    expected = first + replayed(forest, table)
    for check in reversed(checks):
        for row, scores in enumerate(first + replayed(forest.rounds(slice(check)), table)):
            *_, second, best = sorted(scores)
            if best - second > SETTLED_LEAD:
                expected[row] = scores + LATER_GAIN * (scores == best)
    add_scores(forest, checks, table, first)
    np.testing.assert_allclose(first, expected, atol=1e-5)


def test_skipping_trees_changes_neither_watts_nor_energy_much():
    table = simulate_house(7, seed=1)
    model = fitted(CRF({}), table[: 4 * 1440], names=["kettle", "fridge"])
    features = Features(recording(table["mains"][4 * 1440 :]))
    for quick in model.model_.appliances:
        assert quick.checks
        for estimate in ("median", "mean"):
            skipping, whole = (
                crf.watts(crf.read(features), estimate)
                for crf in (quick, replace(quick, checks=()))
            )
            assert np.abs(skipping - whole).mean() < 0.05 * whole.mean()
