import numpy as np
import pandas as pd
import pytest
from nilmtk.disaggregate import Hart85

from nilmtk_crf.support.quiet import quiet
from nilmtk_mc import MCNILM
from tests.helpers import LOADS, fitted, home, predict, recording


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


@pytest.mark.parametrize(("seed", "stock_sticks"), [(0, False), (1, True)])
def test_edge_detection_matches_nilmtks_class_unless_that_exceeds_mains(
    seed, stock_sticks, monkeypatch
):
    train, test = home(900, seed), home(900, seed + 5)
    model = fitted(MCNILM({"sub_model": "hart85", "max_length": 1}), train, names=LOADS)
    uncapped = model.predict_arrays(recording(test["mains"]))
    ours = pd.DataFrame(uncapped, test.index, list(LOADS))
    monkeypatch.setattr(pd.DataFrame, "append", lambda *both: pd.concat(both), raising=False)
    with quiet():
        stock = predict(fitted(ScalarCentroids({}), train, names=LOADS), test)
    assert ours.to_numpy().max() > 1900
    ours, stock, power = ours[:-1], stock[:-1], test["mains"][:-1]  # NILMTK ends on a 0
    assert stock.gt(power, axis=0).any(axis=None) == stock_sticks
    for name in LOADS:
        cycle = stock[name].diff().ne(0).cumsum()
        stuck = (stock[name] > power).groupby(cycle).cummax()
        np.testing.assert_array_equal(ours[name][~stuck], stock[name][~stuck])
        assert (ours[name] <= np.minimum(stock[name], power)).all()


def test_flat_mains_gives_nothing():
    table = home().assign(mains=2500.0)
    assert not predict(fitted(MCNILM({"sub_model": "hart85"}), table), home()).any(axis=None)


def heater_watts(*stretches):
    """The prediction for mains that holds each of these watts for ten samples."""
    model = fitted(MCNILM({"sub_model": "hart85", "max_length": 1}), home(900))
    table = home(10 * len(stretches)).assign(mains=np.repeat(stretches, 10))
    return predict(model, table)["heater"][5::10].tolist()


def test_a_load_whose_falling_edge_is_missed_goes_off_with_mains_and_stays_off():
    # It comes on in one step of 2000 W, and then mains only moves by the pump's 600 W or so.
    watts = heater_watts(200, 2200, 1600, 950, 350, 950, 1550, 2150)
    assert watts == pytest.approx([0, 2000, 1600, 0, 0, 0, 0, 0], abs=20)


def test_a_load_is_found_while_the_home_exports():
    assert heater_watts(-2500, -500, -500, -2500) == pytest.approx([0, 2000, 2000, 0], abs=20)


def test_steps_without_noise_are_clustered():
    heater = np.repeat(np.tile([0, 1234.567], 30), 5)
    drift = np.roll(np.repeat(np.arange(30) * 20.1, 10), -2)
    table = home(300).assign(mains=heater + drift, heater=heater)[:-5]
    model = fitted(MCNILM({"sub_model": "hart85"}), table, names=["heater"])
    assert set(predict(model, table)["heater"]) <= {0, 1234, 1235}
    assert predict(model, table)["heater"].mean() > 400
