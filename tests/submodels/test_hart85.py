import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nilmtk.disaggregate import Hart85
from nilmtk.disaggregate.hart_85 import PairBuffer
from nilmtk.feature_detectors.steady_states import find_steady_states
from sklearn.cluster import estimate_bandwidth

from nilmtk_crf.support.quiet import quiet
from nilmtk_mc import MCNILM
from nilmtk_mc.submodels.edges import find_edges, pair_edges
from nilmtk_mc.submodels.hart85 import bandwidth_of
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


@given(st.lists(st.sampled_from([-300, 0, 10, 15, 70, 85.3, 99, 900, 2000.7]), min_size=1))
def test_edges_are_nilmtks(readings):
    watts = np.array(readings, np.float32)
    try:
        with quiet():
            _, stock = find_steady_states(pd.DataFrame(watts))
    except IndexError:  # how NILMTK says that there is no edge
        stock = pd.DataFrame()
    rows, steps = find_edges(watts, 15.0, 70.0)
    assert rows.tolist() == stock.index.tolist()
    assert steps.tolist() == stock.to_numpy().ravel().tolist()


@pytest.mark.parametrize("size", [2, 3, 20])
def test_pairs_are_nilmtks(size):
    rng = np.random.default_rng(size)
    steps = rng.choice([-1, 1], 300) * (
        rng.choice([90, 300, 990, 3000], 300) + rng.normal(0, 60, 300)
    )
    buffer, stock = PairBuffer([("power", "active")], size, 100, 0.035, 1000, 2), []
    for step in enumerate(steps):
        if len(buffer.transition_list) == size:
            buffer.clean_buffer()
        buffer.add_transition(step)
        if buffer.pair_transitions():
            stock += buffer.matched_pairs[["T1 Active", "T2 Active"]].abs().mean(axis=1).tolist()
            buffer.matched_pairs = buffer.matched_pairs[:0]
    assert len(stock) > 10
    assert pair_edges(steps, size, 100.0, 0.035, 1000.0).tolist() == stock


@given(st.lists(st.integers(0, 50), min_size=1, max_size=60))
def test_the_bandwidth_is_scikit_learns(sizes):
    sizes = np.array(sizes, float) ** 2
    assert bandwidth_of(sizes) == pytest.approx(estimate_bandwidth(sizes[:, None]))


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
