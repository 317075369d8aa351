import numpy as np
import pandas as pd
import pytest
from nilmtk.disaggregate import Hart85

from nilmtk_crf.host.quiet import quiet
from nilmtk_mc import MCNILM
from tests.helpers import LOADS, fitted, home, predict


class ScalarCentroids(Hart85):
    """NILMTK's class, storing numbers where it stores one-element arrays."""

    def assign_power_from_states(self, states_chunk, prev):
        table = self.centroids
        rows = {load: pd.DataFrame([[watts]]).iloc[0] for load, watts in table.iloc[:, 0].items()}
        self.centroids = type("Centroids", (), {"columns": table.columns, "loc": {}})
        for load, row in rows.items():
            self.centroids.loc[load] = type("Row", (), {"values": row.item()})
        try:
            return super().assign_power_from_states(states_chunk, prev)
        finally:
            self.centroids = table


@pytest.mark.parametrize("seed", range(2))
def test_edge_detection_matches_nilmtks_class(seed, monkeypatch):
    train, test = home(900, seed), home(900, seed + 5)
    ours = predict(
        fitted(MCNILM({"sub_model": "hart85", "max_length": 1}), train, names=LOADS), test
    )
    monkeypatch.setattr(pd.DataFrame, "append", lambda *both: pd.concat(both), raising=False)
    with quiet():
        stock = predict(fitted(ScalarCentroids({}), train, names=LOADS), test)
    assert ours.to_numpy().max() > 1900
    np.testing.assert_array_equal(ours[:-1], stock[:-1])  # NILMTK leaves the last row at 0


def test_flat_mains_gives_nothing():
    table = home().assign(mains=20.0)
    assert not predict(fitted(MCNILM({"sub_model": "hart85"}), table), home()).any(axis=None)
