import pickle

from pandas.testing import assert_frame_equal

from nilmtk_crf import LinearChainCRFDisaggregator as CRF
from nilmtk_mc import MCNILM
from tests.helpers import fitted, home, predict


def test_a_fitted_attribute_is_a_first_use_of_stored_chunks():
    model = MCNILM({"chunk_wise_training": True, "max_length": 1})
    assert not hasattr(model, "chains_")
    assert fitted(model).chains_["heater"] == ("heater",)
    assert fitted(model, home(seed=1)).n_sub_models_ == 2
    assert len(fitted(CRF({"chunk_wise_training": True})).states_["heater"]) == 2


def test_a_misspelt_attribute_neither_trains_nor_saves(tmp_path):
    model = fitted(CRF({"chunk_wise_training": True, "save_model_path": tmp_path}))
    assert not hasattr(model, "typo_")
    assert "not fitted" in repr(model)
    assert not list(tmp_path.iterdir())


def test_a_fitted_model_can_be_pickled_for_a_worker():
    model = fitted(MCNILM({}))
    assert_frame_equal(predict(pickle.loads(pickle.dumps(model)), home()), predict(model, home()))
