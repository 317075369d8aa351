import logging
import os

import nilmtk
import numpy as np
import pandas as pd
import pytest
import tables
from nilmtk.api import API

from nilmtk_crf import LinearChainCRFDisaggregator
from nilmtk_crf.base import ArrayDisaggregator
from nilmtk_crf.host.frames import ACTIVE, APPARENT, CURRENT, REACTIVE
from nilmtk_crf.host.signal_source import SignalSource
from nilmtk_crf.host.signals import mains_signals
from nilmtk_mc.datasets import write_dataset
from tests.helpers import recording

pytestmark = pytest.mark.filterwarnings("ignore")

DAY_1, DAY_2, DAY_3 = "2024-01-01", "2024-01-02", "2024-01-03"


def house(seed, period=60):
    """A fridge and a kettle of equal watts. Only current and reactive power tell them apart."""
    rng = np.random.default_rng(seed)
    index = pd.date_range(DAY_1, DAY_3, freq=f"{period}s", tz="Europe/London", inclusive="left")
    fridge, kettle = 300.0 * np.repeat(rng.random((2, len(index) // 12)) < 0.4, 12, axis=1)
    mains = 100 + fridge + kettle + rng.integers(0, 3, len(index))
    columns = {
        "mains": mains,
        "mains current": mains / 200 + fridge / 100,
        "mains reactive": fridge / 2 + seed,
        "mains apparent": mains + fridge / 3,
        "fridge": fridge,
        "kettle": kettle,
    }
    return pd.DataFrame(columns, index).drop(index[100:130])


def part(path, buildings, start, end):
    spans = {building: {"start_time": start, "end_time": end} for building in buildings}
    return {"datasets": {"homes": {"path": str(path), "buildings": spans}}, "metrics": ["mae"]}


def source(path, buildings=(1, 2)):
    return {
        "train": part(path, buildings, DAY_1, DAY_2),
        "test": part(path, buildings, DAY_2, DAY_3),
    }


def run_api(parts, methods, **options):
    power = {"mains": ["active"], "appliance": ["active"]}
    experiment = {"power": power, "sample_rate": 60, "appliances": ["fridge", "kettle"]}
    return API(experiment | parts | {"methods": methods} | options)


def power_of(table):
    return table[["mains"]].set_axis(pd.MultiIndex.from_tuples([ACTIVE]), axis=1)


@pytest.fixture(scope="module")
def homes(tmp_path_factory):
    path = tmp_path_factory.mktemp("signals") / "homes.h5"
    write_dataset([house(1), house(2), house(3)], path)
    return path


class Spy(ArrayDisaggregator):
    """Keeps the signals that reach it."""

    def _configure(self):
        self.MODEL_NAME, self.seen = "spy", []

    def _fit(self, mains, watts):
        self.seen.append(mains)

    def _predict(self, mains, unbiased):
        self.seen.append(mains)
        return np.zeros((len(mains), 2), np.float32)


@pytest.mark.parametrize("preset", ["boosted", "paper"])
def test_current_tells_equal_loads_apart_under_api(homes, preset):
    extra = {"extra_signals": ["current"], "signal_source": source(homes)}
    methods = {
        "power": LinearChainCRFDisaggregator({"preset": preset}),
        "both": LinearChainCRFDisaggregator({"preset": preset} | extra),
    }
    errors = run_api(source(homes), methods).errors
    assert len(errors) == 2
    for error in errors:
        assert error["both"].max() < 5 < 40 < error["power"].min()


def test_each_building_gets_its_own_signals_in_the_order_asked(homes):
    spy = Spy(
        {"extra_signals": ["reactive", "apparent", "current"], "signal_source": source(homes)}
    )
    run_api(source(homes), {"spy": spy})
    columns = ["mains", "mains reactive", "mains apparent", "mains current"]
    for seed, mains in zip([1, 2], spy.seen[1:], strict=True):
        np.testing.assert_allclose(mains.signals, house(seed).loc[DAY_2, columns], rtol=1e-6)
    trained = spy.seen[0]
    building = np.repeat(trained.buildings, trained.lengths)
    np.testing.assert_array_equal(trained.signals[:, 1] % 150, building + 1)


@pytest.mark.parametrize("chunk_size", [None, 1000])
def test_resampled_windows_that_start_mid_period(tmp_path, chunk_size):
    path = tmp_path / "fast.h5"
    write_dataset([house(1, period=20), house(2, period=20)], path)
    parts = {
        "train": part(path, [2], f"{DAY_1} 00:10:30", DAY_2),
        "test": part(path, [2], f"{DAY_2} 03:00:30", DAY_3),
    }
    listed = {"train": part(path, [1, 2], f"{DAY_1} 00:10:30", DAY_2), "test": parts["test"]}
    spy = Spy({"extra_signals": ["reactive"], "signal_source": listed, "chunk_wise_training": True})
    run_api(parts, {"spy": spy}, chunk_size=chunk_size, sample_rate=120)
    truth = house(2, period=20)["mains reactive"][f"{DAY_2} 03:00:30" :].resample("120s").mean()
    for mains in spy.seen[1:]:
        times = pd.date_range(
            pd.Timestamp(mains.start_times[0], tz="UTC"), None, len(mains), "120s"
        )
        np.testing.assert_allclose(mains.signals[:, 1], truth[times], rtol=1e-6)
    assert sum(map(len, spy.seen[1:])) >= len(truth) - 1


def test_the_legs_of_split_mains_are_summed(tmp_path):
    path = tmp_path / "legs.h5"
    write_dataset(house(1), path)
    with tables.open_file(path, "a") as file:
        file.copy_node("/building1/elec/meter1", newname="meter9", recursive=True)
        metadata = file.root.building1._v_attrs.metadata
        location = {"data_location": "/building1/elec/meter9"}
        metadata["elec_meters"][9] = metadata["elec_meters"][1] | location
        file.root.building1._v_attrs.metadata = metadata
    spy = Spy({"extra_signals": ["current"], "signal_source": source(path, [1])})
    run_api(source(path, [1]), {"spy": spy})
    truth = 2 * house(1).loc[DAY_2, ["mains", "mains current"]]
    np.testing.assert_allclose(spy.seen[1].signals[:1400], truth[:1400], rtol=1e-6)


def test_a_building_that_is_not_listed_is_refused(homes):
    with pytest.raises(ValueError, match="No building in 'signal_source'"):
        mains_signals(
            power_of(house(3).loc[DAY_2]), ACTIVE, ["current"], SignalSource(source(homes))
        )


def test_one_reading_that_differs_is_enough_to_refuse(homes):
    frame = power_of(house(1).loc[DAY_2]).copy()
    frame.iloc[700] += 1
    with pytest.raises(ValueError, match="No building"):
        mains_signals(frame, ACTIVE, ["current"], SignalSource(source(homes)))


def test_an_artificial_aggregate_is_refused(homes):
    spy = Spy({"extra_signals": ["current"], "signal_source": source(homes)})
    with pytest.raises(ValueError, match="artificial_aggregate"):
        run_api(source(homes), {"spy": spy}, artificial_aggregate=True)


def test_buildings_with_the_same_power_are_not_guessed_between(tmp_path):
    path = tmp_path / "twins.h5"
    write_dataset([house(1), house(1).assign(**{"mains current": 7.0})], path)
    frame = power_of(house(1).loc[DAY_2])
    with pytest.raises(ValueError, match=r"could be building 1 .* or building 2"):
        mains_signals(frame, ACTIVE, ["current"], SignalSource(source(path)))
    agreed = mains_signals(frame, ACTIVE, ["reactive"], SignalSource(source(path)))
    np.testing.assert_array_equal(agreed.iloc[:, 1], house(1).loc[DAY_2, "mains reactive"])


def test_a_quantity_that_the_file_lacks_names_those_it_has(tmp_path):
    path = tmp_path / "no_current.h5"
    write_dataset([house(1), house(2).drop(columns="mains current")], path)
    with pytest.raises(ValueError, match=r"building 2 .* no 'current'.*'active'.*'reactive'"):
        mains_signals(
            power_of(house(2).loc[DAY_2]), ACTIVE, ["current"], SignalSource(source(path))
        )


def test_a_quantity_that_was_not_recorded_then_is_refused(tmp_path):
    path, table = tmp_path / "late.h5", house(1)
    table.loc[DAY_2, "mains current"] = np.nan
    write_dataset(table, path)
    with pytest.raises(ValueError, match="no 'current' at these times"):
        mains_signals(
            power_of(table.loc[DAY_2]), ACTIVE, ["current"], SignalSource(source(path, [1]))
        )


def test_rows_that_lack_only_the_signal_are_still_predicted():
    def with_current(table):
        return power_of(table).join(pd.DataFrame({CURRENT: table["mains current"]}))

    train, test = house(1).loc[DAY_1], house(1).loc[DAY_2].copy()
    crf = LinearChainCRFDisaggregator({"extra_signals": ["current"]})
    crf.partial_fit([with_current(train)], [("fridge", [train["fridge"]])])
    both_on = test["mains"] > 600
    test.loc[both_on & (test.index.hour < 12), "mains current"] = np.nan
    (watts,) = crf.disaggregate_chunk([with_current(test)])
    np.testing.assert_allclose(watts["fridge"][both_on], 300, atol=5)
    with pytest.raises(ValueError, match="column for 'current', but no readings"):
        crf.disaggregate_chunk([with_current(test) * [1, np.nan]])


def test_a_loaded_model_finds_the_signals_of_a_single_row(homes):
    only_test = {"test": source(homes, [2])["test"]}
    spy = Spy({"extra_signals": ["reactive"], "signal_source": only_test})
    spy.fit_arrays(["fridge", "kettle"], recording([[0, 0]]), np.zeros((1, 2)))
    row = house(2).loc[DAY_2].iloc[5:6]
    spy.disaggregate_chunk([power_of(row)])
    np.testing.assert_array_equal(spy.seen[-1].signals, row[["mains", "mains reactive"]])


def test_a_window_may_name_its_time_zone(homes):
    listed = {"test": part(homes, [1], f"{DAY_2} 01:00+01:00", None)}
    found = mains_signals(power_of(house(1).loc[DAY_2]), ACTIVE, ["reactive"], SignalSource(listed))
    np.testing.assert_array_equal(found.iloc[:, 1], house(1).loc[DAY_2, "mains reactive"])


def test_a_building_that_the_file_lacks_is_named(homes):
    with pytest.raises(ValueError, match="building 9"):
        mains_signals(
            power_of(house(1).loc[DAY_2]), ACTIVE, ["current"], SignalSource(source(homes, [9]))
        )


def test_a_rewritten_file_is_read_again(tmp_path):
    path, frame = tmp_path / "home.h5", power_of(house(1).loc[DAY_2])
    for amps in (1, 2):
        write_dataset(house(1).assign(**{"mains current": float(amps)}), path, overwrite=True)
        os.utime(path, (amps, amps))
        found = mains_signals(frame, ACTIVE, ["current"], SignalSource(source(path, [1])))
        assert (found.iloc[:, 1] == amps).all()


def test_awkward_frames_keep_their_index(homes, caplog):
    table, listed = house(2).loc[DAY_2], SignalSource(source(homes))
    holed = power_of(table).copy()
    holed.iloc[5:9] = np.nan
    shuffled = power_of(table).sample(frac=1, random_state=0)
    for frame in (holed, shuffled, shuffled.tz_convert("UTC"), power_of(table).iloc[::7]):
        found = mains_signals(frame, ACTIVE, ["reactive"], listed)
        assert found.index.equals(frame.index)
        np.testing.assert_array_equal(found.iloc[:, 1], table["mains reactive"][frame.index])

    one_row = power_of(table[table["mains"] != house(1).loc[DAY_2, "mains"]].iloc[:1])
    assert mains_signals(one_row, ACTIVE, ["reactive"], listed).iloc[0, 1] % 150 == 2
    with caplog.at_level(logging.WARNING):
        stray = mains_signals(one_row + 0.5, ACTIVE, ["reactive"], listed)
    assert stray.iloc[:, 1].isna().all()
    assert "match no building" in caplog.text
    assert mains_signals(holed * np.nan, ACTIVE, ["reactive"], listed).isna().all(axis=None)


def test_reading_prints_nothing_and_leaves_nilmtk_as_it_was(tmp_path, capsys):
    path = tmp_path / "home.h5"
    write_dataset(house(4), path)
    meters = list(nilmtk.global_meter_group.meters)
    mains_signals(
        power_of(house(4).loc[DAY_2]), ACTIVE, ["current"], SignalSource(source(path, [1]))
    )
    assert capsys.readouterr() == ("", "")
    assert nilmtk.global_meter_group.meters == meters
    tables.open_file(path, "a").close()  # refused while the file is open for reading


@pytest.mark.parametrize("label", [CURRENT, ("current", None), ("current", "apparent")])
def test_columns_already_in_the_frame_need_no_source(label):
    table = house(1)[["mains current", "mains reactive", "mains apparent", "mains"]]
    frame = table.set_axis(pd.MultiIndex.from_tuples([label, REACTIVE, APPARENT, ACTIVE]), axis=1)
    found = mains_signals(frame, ACTIVE, ["apparent", "current"], SignalSource(None))
    assert list(found.columns) == [ACTIVE, APPARENT, CURRENT]
    np.testing.assert_array_equal(found, table[["mains", "mains apparent", "mains current"]])


def test_a_missing_column_without_a_source_says_what_to_do():
    with pytest.raises(ValueError, match=r"'active'.*not \['current'\].*signal_source"):
        mains_signals(power_of(house(1)), ACTIVE, ["current"], SignalSource(None))


@pytest.mark.parametrize(
    "params",
    [
        {"extra_signals": "current"},
        {"extra_signals": ["voltage"]},
        {"extra_signals": [["current"]]},
        {"extra_signals": ["current", "current"]},
        {"signal_source": "homes.h5"},
        {"signal_source": {}},
        {"signal_source": {"train": {"datasets": {"homes": {"path": "homes.h5"}}}}},
    ],
)
def test_bad_parameters_are_refused_at_construction(params):
    with pytest.raises(ValueError, match=next(iter(params))):
        LinearChainCRFDisaggregator(params)
