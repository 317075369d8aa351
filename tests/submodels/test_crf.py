import numpy as np
import pytest

from nilmtk_mc import MCNILM
from nilmtk_mc.submodels import Selection
from tests.helpers import fitted, home, predict, recording


def link(blend):
    choice = Selection({"sub_model": "crf", "sub_model_params": {"blend": blend}})
    return choice.recipe("heater").build("heater", 0)


@pytest.mark.parametrize("blend", [True, False])
def test_a_blended_chain_is_kept_unless_it_is_clearly_worse(blend):
    verdicts = [(True, False), (False, False), (False, True)]
    assert [link(blend).earns_its_chain(*verdict) for verdict in verdicts] == [True, blend, False]


def test_a_blended_link_survives_an_earlier_one_that_takes_its_watts():
    train, test = home(3000), home(seed=1)
    mains, labels = recording(train["mains"]), train["heater"].to_numpy()
    residual = mains.without([train["cooler"].to_numpy()])
    lone, blended, plain = link(True), link(True), link(False)
    lone.fit(mains, labels, None)
    blended.fit(residual, labels, lone)
    plain.fit(residual, labels, None)

    whole, heater = recording(test["mains"]), test["heater"].to_numpy()
    right, greedy = test["cooler"].to_numpy(), test["cooler"].to_numpy() + 0.3 * heater
    opinion = blended.parents_opinion(whole)
    assert np.abs(blended.predict_after(whole, [right], False, opinion) - heater).mean() < 5
    links = (blended, opinion), (plain, None)
    found = [(m.predict_after(whole, [greedy], False, own) > 500).sum() for m, own in links]
    assert found[0] > max(0.9 * (heater > 0).sum(), 2 * found[1])


def test_each_link_takes_its_own_appliances_states():
    def chains(name):
        return MCNILM({"sub_model_params": {"states": {name: []}}, "max_length": 1})

    watts = predict(fitted(chains("heater")), home(seed=1))
    assert np.ptp(watts["heater"]) < 100 < np.ptp(home(seed=1)["heater"])  # it has but one state
    assert np.corrcoef(watts["cooler"], home(seed=1)["cooler"])[0, 1] > 0.9
    with pytest.raises(ValueError, match="Did you mean 'heater'"):
        fitted(chains("heter"))
