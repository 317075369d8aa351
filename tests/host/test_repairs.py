from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nilmtk import DataSet, TimeFrame

from nilmtk_mc.datasets import write_dataset

# The clocks go back on the second night.
TIMES = pd.date_range("2024-10-26", periods=432, freq="10min", tz="Europe/London")
HOUSE = pd.DataFrame({"mains": 100.0 + np.arange(432), "fridge": 1.0, "kettle": 2.0}, TIMES)


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    write_dataset(HOUSE, path := tmp_path_factory.mktemp("windows") / "house.h5")
    dataset = DataSet(str(path))
    with closing(dataset.store):
        yield dataset


def test_nilmtk_loads_a_window_of_a_meter_and_of_a_group(dataset):
    dataset.set_window("2024-10-28", "2024-10-28 12:00")
    elec, expected = dataset.buildings[1].elec, HOUSE["2024-10-28":"2024-10-28 11:50"]
    assert next(elec.mains().power_series()).tolist() == expected["mains"].tolist()
    assert next(elec.submeters().power_series()).tolist() == [3] * len(expected)


@given(st.none() | st.integers(0, 149), st.none() | st.integers(150, 431), st.booleans())
def test_the_terms_select_exactly_the_spans_rows(dataset, first, last, include_end):
    span = TimeFrame(*(None if row is None else TIMES[row] for row in (first, last)))
    span.include_end = include_end
    found = dataset.store.store.select("/building1/elec/meter1", span.query_terms())
    assert found.index.equals(TIMES[first : last and last + include_end])


@pytest.mark.parametrize(
    "rows",
    [np.s_[:], np.s_[::2], np.s_["2024-10-27":], np.s_[:"2024-10-27"], np.s_[TIMES[3] : TIMES[9]]],
)
def test_a_slice_of_a_frame_with_nilmtks_columns_selects_rows(rows):
    labels = pd.MultiIndex.from_tuples([("power", "active"), ("current", ""), ("voltage", "")])
    frame = HOUSE.set_axis(labels, axis=1)
    pd.testing.assert_frame_equal(frame[rows], frame.loc[rows])
    assert ("current", "") in labels
