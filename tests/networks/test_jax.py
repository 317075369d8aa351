"""These run only with KERAS_BACKEND=jax."""

import os

import numpy as np
import pytest

from experiments.mc_paper.links import Links
from nilmtk_crf.support import keras_models
from nilmtk_mc import DAE
from tests.helpers import NETWORKS, home, recording

pytestmark = pytest.mark.skipif(os.environ.get("KERAS_BACKEND") != "jax", reason="needs JAX")

SHORT = {"n_epochs": 3, "windows_per_epoch": 64, "batch_size": 16, "precision": "float32"}
NAMES, NODES = ["heater", "pump"], [((), 0), ((), 1), ((1,), 0)]


def predictions(name, params, folder=None):
    table = home()
    mains = recording(table["mains"], [200, len(table) - 200])
    train = mains, table[NAMES].to_numpy(np.float32)
    links = Links(name, NETWORKS[name][1] | SHORT | params, NAMES, train, 0, folder)
    links.train(NODES)
    return [links.models[node].predict(mains, False) for node in NODES]


def test_steps_are_compiled():
    with keras_models.borrow(DAE(NETWORKS["dae"][1]).shape()) as model:
        assert model.jit_compile


@pytest.mark.parametrize("name", ["dae", "gru", "seq2point"])
def test_networks_learn_the_same_in_lockstep_as_on_their_own(name):
    expected = predictions(name, {})
    assert np.std(expected) > 10
    np.testing.assert_allclose(predictions(name, {"lockstep": 2}), expected, rtol=0.01, atol=1)


def test_lockstep_resumes_from_its_cache(tmp_path, monkeypatch):
    expected = predictions("dae", {"lockstep": 2}, tmp_path)
    monkeypatch.delattr("experiments.mc_paper.lockstep.Runner")
    np.testing.assert_array_equal(predictions("dae", {"lockstep": 2}, tmp_path), expected)


@pytest.mark.parametrize(
    "params",
    [
        {"lockstep": -1},
        {"warm_start": True},
        {"windows_per_epoch": None},
        {"windows_per_epoch": 65},
        {"windows_per_epoch": 160_000},
    ],
)
def test_lockstep_refuses_what_it_cannot_train(params):
    with pytest.raises(ValueError, match=r"lockstep|windows_per_epoch"):
        predictions("dae", {"lockstep": 2} | params)
