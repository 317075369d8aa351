"""Self-teaching, in simulated homes."""

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from nilmtk_crf import LinearChainCRFDisaggregator as CRF
from nilmtk_crf.boosted.adapting import sure_labels
from nilmtk_mc import load_model
from nilmtk_mc.datasets import simulate_house
from tests.helpers import fitted, mains, predict, recording

NAMES = ["kettle", "dish washer"]
QUICK = {"n_stages": 5, "synthetic_homes": 6}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    fitted(CRF(QUICK), simulate_house(10, seed=1), names=NAMES).save_model(folder)
    return folder


@pytest.fixture(scope="module")
def new_home():
    return simulate_house(10, seed=2)


def loaded(folder, **params):
    return CRF({"pretrained_model_path": folder, **params})


def test_sure_runs_are_labels_and_doubtful_runs_are_not():
    def labels(chance, usual=10):
        return sure_labels(recording(chance), chance, np.full(len(chance), 700), usual)

    chance = np.tile(np.r_[np.zeros(50), 0.9, 0.1, 0.9, np.zeros(50), 0.5, 0.5], 5)
    expected = np.r_[np.zeros(50), 700, 0, 700, np.zeros(50), np.nan, np.nan]
    np.testing.assert_array_equal(labels(chance), np.tile(expected, 5))
    assert labels(chance[:400]) is None  # too few runs
    assert labels(np.where(chance == 0, 0.2, chance)) is None  # mostly doubt
    assert labels(chance, usual=200) is None  # far less than in training


def test_adapting_once_equals_adapting_at_each_call_and_leaves_the_model(
    folder, new_home, tmp_path
):
    model, plain = loaded(folder, adapt=True), predict(loaded(folder), new_home)
    assert model.MODEL_NAME == "CRF (boosted, adapt)"
    before, watts = model.model_, predict(model, new_home)
    assert model.model_ is before
    errors = [(own - new_home[NAMES]).abs().mean().mean() for own in (watts, plain)]
    assert errors[0] < errors[1]
    model.adapted_to(*mains(new_home)).save_model(tmp_path)
    assert model.params["adapt"]
    assert_frame_equal(predict(load_model(tmp_path), new_home), watts)


def test_a_short_frame_changes_nothing(folder, new_home):
    short = new_home[: 2 * 1440]
    assert_frame_equal(predict(loaded(folder, adapt=True), short), predict(loaded(folder), short))


def test_it_teaches_itself_no_appliance_that_the_home_lacks(folder, new_home):
    without = new_home.assign(mains=new_home["mains"] - new_home["dish washer"])
    model = loaded(folder).adapted_to(*mains(without))
    assert model.model_.taught == [True, False]
    assert predict(model, without)["dish washer"].mean() < 0.1 * new_home["dish washer"].mean()


def test_the_paper_preset_does_not_adapt():
    with pytest.raises(ValueError, match="'paper' has no parameter 'adapt'"):
        CRF({"preset": "paper", "adapt": True})
