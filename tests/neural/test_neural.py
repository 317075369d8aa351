"""What the neural preset has beyond the contract, in simulated homes."""

import copy
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from scipy.special import log_softmax

from nilmtk_crf import LinearChainCRFDisaggregator as CRF
from nilmtk_crf.neural import graph, network
from nilmtk_crf.neural.architecture import WATTS_WEIGHT, Architecture, loss
from nilmtk_crf.neural.training import nearest_states
from nilmtk_crf.support import keras_models, saving
from tests.helpers import NEURAL, fitted, frame, home, meters, predict, recording

pytestmark = pytest.mark.skipif(not find_spec("keras"), reason="needs the extra 'networks'")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    model = fitted(CRF(NEURAL | {"n_steps": 120}), home(3000))
    model.trained_on_ = ["a simulated home"]
    model.save_model(folder := tmp_path_factory.mktemp("neural"))
    return folder


@pytest.fixture
def model(folder):
    return CRF({"pretrained_model_path": folder})


def share_right(model, name):
    """How often the network alone knows whether the appliance is on."""
    test = home(seed=1)
    number, column = model.model_.outputs[model.appliances_.index(name)]
    scores, _ = model.model_.networks[number].predict(recording(test["mains"]))
    return ((scores[..., column].argmax(axis=1) > 0) == (test[name] > 0)).mean()


@pytest.mark.parametrize("stride", [2, 4, 5, 16])
def test_the_exported_layers_give_what_keras_gives(stride):
    built = keras_models.Shape(Architecture(2, 3, stride), (None, 4), loss, "float32").build(0)
    rng = np.random.default_rng(0)
    noise = [0.05 * rng.normal(size=weights.shape) for weights in built.get_weights()]
    built.set_weights([own + more for own, more in zip(built.get_weights(), noise, strict=True)])
    inputs = rng.normal(size=(40 * stride, 4)).astype(np.float32)
    expected = np.array(built(inputs[None]))[0]
    np.testing.assert_allclose(graph.run(graph.export(built), inputs), expected, 1e-3, 1e-3)


def test_the_loss_counts_only_the_true_state_of_labelled_appliances():
    outputs = np.random.default_rng(0).normal(size=(2, 3, 2)).astype(np.float32)
    truth = np.zeros_like(outputs)
    truth[:, 2, 1] = 1, 0.25
    expected = -log_softmax(outputs[0, :, 1])[2] + WATTS_WEIGHT * abs(outputs[1, 2, 1] - 0.25)
    found = loss(truth[None, None], outputs.reshape(1, 1, -1))
    assert np.array(found).item() == pytest.approx(expected, rel=1e-5)


def test_the_network_learns_and_the_trees_heed_it(model):
    assert min(share_right(model, name) for name in model.appliances_) > 0.95
    test = home(seed=1)
    assert (predict(model, test) - test[model.appliances_]).abs().mean().max() < 8
    before = model.predict_proba([test["mains"]], "heater")[0][0].mean()
    model.model_.networks[0].layers[-1].weights[1][:2] -= 20  # the scores of being off
    assert model.predict_proba([test["mains"]], "heater")[0][0].mean() < before - 0.2


def test_a_row_gets_the_same_scores_wherever_its_frame_or_piece_begins(model, monkeypatch):
    own, mains = model.model_.networks[0], recording(home(3000)["mains"])
    whole, _ = own.predict(mains)
    monkeypatch.setattr(network, "STRIDES_AT_ONCE", 50)
    later, _ = own.predict(mains.rows(slice(3, 3000)))
    np.testing.assert_allclose(later[400:], whole[403:], atol=1e-3)


def test_a_saved_model_predicts_without_keras(model, folder):
    script = f"""
import sys
sys.modules["keras"] = sys.modules["tensorflow"] = None
from nilmtk_mc import load_model
from tests.helpers import home, predict
print(predict(load_model({str(folder)!r}), home())["heater"].mean())"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert float(result.stdout) == pytest.approx(predict(model, home())["heater"].mean())


def test_a_model_begins_from_another_and_keeps_its_other_appliances(model, folder, tmp_path):
    table = home(seed=2).assign(cooler=0.0)
    tuned = fitted(CRF(NEURAL | {"start_from": folder}), table, names=["pump", "heater"])
    assert tuned.appliances_ == ["pump", "heater", "cooler"]
    assert share_right(tuned, "heater") > 0.95  # after four steps
    tuned.save_model(tmp_path)
    again, test = CRF({"pretrained_model_path": tmp_path}), recording(home(seed=1)["mains"])
    assert again.trained_on_ == ["a simulated home"]
    kept = model.predict_arrays(test)[:, 0]
    np.testing.assert_array_equal(again.predict_arrays(test)[:, 2], kept)
    never_ran = fitted(CRF(NEURAL | {"start_from": folder}), table)
    np.testing.assert_array_equal(never_ran.predict_arrays(test)[:, 0], kept)


def test_states_begin_from_states_that_the_first_model_really_had():
    assert nearest_states(np.float32([0, 15, 2100]), np.float32([1, 90, 2000, 0])) == [0, 1, 2]
    assert nearest_states(np.float32([0, 15]), np.float32([1, 0])) == [0, 0]


def test_a_start_that_does_not_fit_is_refused_by_name(folder, tmp_path):
    with pytest.raises(ValueError, match=r"model of 60 s.* period of 30 s"):
        fitted(CRF(NEURAL | {"start_from": folder}), home(period=30))
    with pytest.raises(FileNotFoundError, match="no saved model"):
        fitted(CRF(NEURAL | {"start_from": tmp_path}))
    fitted(CRF({})).save_model(tmp_path)
    with pytest.raises(ValueError, match="needs a neural model"):
        fitted(CRF(NEURAL | {"start_from": tmp_path}))


def test_a_second_signal_reaches_the_network_and_is_saved(tmp_path):
    table = home()
    given = frame(table["mains"]).join(frame(table["cooler"] / 230, ("current", "")))
    model = CRF(NEURAL | {"extra_signals": ["current"], "save_model_path": tmp_path})
    model.partial_fit([given], meters(table))
    again = CRF({"pretrained_model_path": tmp_path})
    assert_frame_equal(*(own.disaggregate_chunk([given])[0] for own in (model, again)))
    signals = given.to_numpy()
    scores = [model.model_.networks[0].predict(recording(signals * [1, k]))[0] for k in (0, 1)]
    assert not np.allclose(*scores)


@pytest.mark.parametrize(
    "damage",
    [
        lambda tree: tree["networks"][0]["layers"][0].update(kind="Lambda"),
        lambda tree: tree["networks"][0]["layers"][0]["settings"].update(dilation_rate=10**9),
        lambda tree: tree["networks"][0]["layers"][0]["weights"][0].fill(np.nan),
        lambda tree: tree["networks"][0]["layers"][3].update(inputs=[99]),
        lambda tree: tree["networks"][0]["layers"].pop(),
        lambda tree: tree["outputs"].reverse(),
        lambda tree: tree["outputs"].pop(),
    ],
)
def test_a_damaged_network_is_refused_at_loading(model, damage, tmp_path):
    tree = copy.deepcopy(model.to_tree())
    damage(tree["model"])
    saving.write_model(tmp_path, tree)
    with pytest.raises(ValueError, match=saving.MODEL_FILE):
        CRF({"pretrained_model_path": tmp_path})
