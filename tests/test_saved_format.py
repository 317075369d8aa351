"""Models saved in each released format must keep loading. Never write these files anew."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from nilmtk_mc import load_model
from tests.helpers import is_network

FOLDERS = sorted((Path(__file__).parent / "saved").glob("version-*/*/"))


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_released_model_predicts_as_it_did(folder):
    if is_network(folder.name) and not find_spec("keras"):
        pytest.skip("needs the extra 'networks'")
    mains = pd.read_csv(folder.parent / "simulated-mains.csv", index_col=0, parse_dates=True)
    expected = pd.read_csv(folder / "watts.csv")
    (watts,) = load_model(folder).disaggregate_chunk([mains])
    assert list(watts.columns) == list(expected.columns)
    np.testing.assert_allclose(watts, expected, rtol=1e-3, atol=0.05)
