"""Models saved in each released format must keep loading. Never write these files anew."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from nilmtk_mc import load_model
from tests.helpers import is_network

FOLDERS = sorted((Path(__file__).parent / "saved").glob("version-*/*/"))
LABELS = {
    "mains": ("power", "active"),
    "reactive": ("power", "reactive"),
    "current": ("current", ""),
}


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_released_model_predicts_as_it_did_up_to_mains(folder, tmp_path):
    if is_network(folder.name) and not find_spec("keras"):
        pytest.skip("needs the extra 'networks'")
    mains = pd.read_csv(folder.parent / "simulated-mains.csv", index_col=0, parse_dates=True)
    power = mains.iloc[:, 0].to_numpy()
    mains.columns = pd.MultiIndex.from_tuples([LABELS[name] for name in mains])
    released = pd.read_csv(folder / "watts.csv")
    expected = released.mul(np.minimum(power / released.sum(axis=1), 1), axis=0)
    load_model(folder).save_model(tmp_path)  # in today's format
    for model in map(load_model, (folder, tmp_path)):
        (watts,) = model.disaggregate_chunk([mains])
        assert list(watts.columns) == list(expected.columns)
        np.testing.assert_allclose(watts, expected, rtol=1e-3, atol=0.05)
