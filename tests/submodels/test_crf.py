import numpy as np
import pandas as pd
import pytest

from nilmtk_crf.support.workers import Workers
from nilmtk_mc import MCNILM, load_model
from nilmtk_mc.submodels import Selection
from tests.helpers import LOADS, fitted, frame, home, mains, predict, recording


def link(blend, name="heater"):
    choice = Selection({"sub_model": "crf", "sub_model_params": {"blend": blend}})
    return choice.recipe(name).build(name, 0)


@pytest.mark.parametrize("blend", [True, False])
def test_a_blended_chain_is_kept_unless_it_is_clearly_worse(blend):
    verdicts = [(True, False), (False, False), (False, True)]
    assert [link(blend).earns_its_chain(*verdict) for verdict in verdicts] == [True, blend, False]


def test_a_second_pass_survives_an_earlier_link_that_takes_its_watts():
    train, test, workers = home(3000), home(seed=1), Workers(1)
    read, watts = recording(train["mains"]), train[["cooler", "heater"]].to_numpy()
    lone, second, plain = [link(True, "cooler"), link(True)], link(True), link(False)
    for model, labels in zip(lone, watts.T, strict=True):
        model.fit(read, labels, None)
    second.fit_second_pass(second.rehearse(lone, read, watts, workers), 1, lone[1])
    plain.fit(read.without([watts[:, 0]]), watts[:, 1], None)

    whole, heater = recording(test["mains"]), test["heater"].to_numpy()
    right, greedy = test["cooler"].to_numpy(), test["cooler"].to_numpy() + 0.3 * heater
    (estimate,) = second.consult(lone[1:], whole, workers)
    assert np.abs(second.predict_after(whole, [right], False, estimate) - heater).mean() < 5
    links = (second, estimate), (plain, None)
    found = [(m.predict_after(whole, [greedy], False, own) > 500).sum() for m, own in links]
    assert found[0] > max(0.9 * (heater > 0).sum(), 2 * found[1])


def test_one_second_pass_serves_all_the_chains_of_its_target(caplog):
    caplog.set_level("INFO")
    model = fitted(MCNILM({"search": "exhaustive", "refit": False}), names=list(LOADS))
    assert len(model.search_scores_) == 15
    assert model.n_sub_models_ == 6
    assert sum("second pass fitted" in message for message in caplog.messages) == 3


@pytest.mark.parametrize("other", ["crf", "co", "fhmm"])
def test_a_chain_of_any_models_predicts_what_its_search_scored(other, tmp_path):
    """One chain through all three, so that a second pass both follows and feeds another model."""
    params = {"search": "single_greedy", "refit": False, "sub_model": {"pump": other}}
    model = fitted(MCNILM(params), names=list(LOADS))
    model.save_model(tmp_path)
    held_out = home()[450:]
    watts = load_model(tmp_path).predict_arrays(recording(held_out["mains"]))
    errors = np.abs(watts - held_out[list(LOADS)]).mean()
    np.testing.assert_allclose(errors, model.chain_scores_, rtol=1e-3, atol=1e-3)


def test_each_link_takes_its_own_appliances_states():
    def chains(name):
        return MCNILM({"sub_model_params": {"states": {name: []}}, "max_length": 1})

    watts = predict(fitted(chains("heater")), home(seed=1))
    assert np.ptp(watts["heater"]) < 100 < np.ptp(home(seed=1)["heater"])  # it has but one state
    assert np.corrcoef(watts["cooler"], home(seed=1)["cooler"])[0, 1] > 0.9
    with pytest.raises(ValueError, match="Did you mean 'heater'"):
        fitted(chains("heter"))


def test_an_appliance_that_only_a_lone_plug_has_gets_a_chain_too():
    """No composite home has labels for it, since the one real background may hide it."""
    table, plug = home(3000).eval("mains = mains - heater"), home(3000, seed=2)
    plug["mains"] = plug["heater"]
    plugs = [
        ("cooler", [frame(table["cooler"]), pd.DataFrame()]),
        ("heater", [pd.DataFrame(), frame(plug["heater"])]),
    ]
    model = MCNILM({"search": "single_greedy"})
    model.partial_fit(mains(table, plug), plugs)
    assert np.abs(predict(model, plug)["heater"] - plug["heater"]).mean() < 20
