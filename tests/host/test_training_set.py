import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from nilmtk_crf import LinearChainCRFDisaggregator as CRF
from nilmtk_crf.host import frames
from nilmtk_crf.host.training_set import TrainingSet
from tests.helpers import fitted, frame, home, mains, meters, predict, recording

APPARENT, REACTIVE = ("power", "apparent"), ("power", "reactive")


def gathered(*tables, chunk_wise=False):
    rows = TrainingSet()
    for batch in [[table] for table in tables] if chunk_wise else [tables]:
        rows.add(mains(*batch), meters(*batch), chunk_wise)
    return rows.to_arrays()


def test_long_gaps_and_buildings_cut_runs_and_a_plugs_dropout_does_not():
    first, second = home(30).drop(home(30).index[5:16]), home(60)[40:]
    second.loc[second.index[3], "heater"] = np.nan
    found, watts = gathered(first, second)
    assert found.lengths.tolist() == [5, 14, 20]
    assert found.buildings.tolist() == [0, 0, 1]
    assert found.start_times[1] == first.index[5].value
    np.testing.assert_array_equal(watts, pd.concat([first, second])[["cooler", "heater"]])


@given(
    lost=st.lists(st.tuples(st.integers(8, 80), st.integers(1, 12)), max_size=5),
    period_and_limit=st.sampled_from([(60, 10), (120, 5), (900, 3)]),
    absent=st.booleans(),
)
def test_short_dropouts_are_bridged_and_are_never_labels(lost, period_and_limit, absent):
    period, limit = period_and_limit
    table = home(100, period=period)
    for start, length in lost:
        table.loc[table.index[start : start + length], "mains"] = np.nan
    missing = table["mains"].isna()
    kept = missing.groupby((~missing).cumsum()).transform("sum").le(limit) | ~missing
    found, watts = gathered(table.dropna() if absent else table)
    expected = table["mains"].interpolate()[kept]
    laid = pd.concat(frames.to_frames(found, found.signals)).iloc[:, 0]
    assert laid.index.equals(expected.index)
    np.testing.assert_allclose(laid, expected, rtol=1e-5)
    np.testing.assert_array_equal(watts[:, 0], table["cooler"].mask(missing)[kept])


def test_rows_of_nan_at_uneven_times_get_an_estimate():
    table, model = home(100).assign(cooler=75.0), CRF({})
    fitted(model, table)
    table.index += pd.to_timedelta(np.random.default_rng(0).integers(2, size=100), "s")
    table.iloc[[10, 11, 50]] = np.nan
    np.testing.assert_allclose(predict(model, table)["cooler"], 75, atol=1)


def test_energy_says_when_it_leaves_out_a_long_gap(caplog):
    model, table = fitted(CRF({}), home(100)), home(120)
    model.energy(mains(table.drop(table.index[30:35])))
    assert not caplog.text
    model.energy(mains(table.drop(table.index[30:60])))
    assert "leaves out 0.5 of 2.0 hours" in caplog.text


def test_chunks_may_list_different_appliances():
    rows, first, second = TrainingSet(), home(40), home(40, seed=1)
    for _ in range(2):
        rows.add(mains(first[:21]), meters(first[:21], names=["cooler"]), True)
        rows.add(mains(first[20:]), meters(first[20:], names=["cooler"]), True)
        rows.add(mains(second), meters(second, names=["pump", "heater"]), True)
    found, watts = rows.to_arrays()
    assert (rows.appliances, found.lengths.tolist()) == (["cooler", "pump", "heater"], [40, 40])
    expected = pd.concat([first[["cooler"]], second[["pump", "heater"]]])
    np.testing.assert_array_equal(watts, expected)


def test_a_chunk_of_another_home_never_continues_a_run():
    found, _ = gathered(home(40)[:21], home(40, seed=1)[20:] + 1, chunk_wise=True)
    assert found.lengths.tolist() == [21, 20]


@pytest.mark.parametrize(
    ("spans", "buildings"),
    [
        ([(0, 20), (20, 40)], [0, 0]),
        ([(0, 20), (23, 40)], [0, 0]),
        ([(0, 20), (60, 80)], [0, 1]),
        ([(0, 21), (20, 40), (40, 61), (60, 80)], [0, 1]),  # they overlap but for the next home
        ([(40, 60), (0, 20)], [0, 1]),
    ],
)
def test_chunks_of_homes_recorded_one_after_another_are_told_apart(spans, buildings):
    found, _ = gathered(*(home(80)[start:stop] for start, stop in spans), chunk_wise=True)
    assert found.buildings.tolist() == buildings


def test_chunks_of_several_buildings_keep_their_positions():
    rows, homes = TrainingSet(), (home(80), home(80, seed=1))
    for span in (slice(21), slice(20, 40), slice(60, 80)):
        chunks = [table[span] for table in homes]
        rows.add(mains(*chunks), meters(*chunks), True)
    found, _ = rows.to_arrays()
    assert (found.buildings.tolist(), found.lengths.tolist()) == ([0, 0, 1, 1], [40, 20, 40, 20])


def test_rows_are_matched_by_time_and_repeats_are_averaged():
    table = home(10)
    repeated = pd.concat([table["mains"], table["mains"][:1] + 10]).iloc[::-1]
    rows = TrainingSet()
    rows.add([frame(repeated)], [("a", [frame(table["mains"][:6].tz_convert("UTC"))])], False)
    found, watts = rows.to_arrays()
    np.testing.assert_array_equal(found.mains - watts[:, 0], [5, 0, 0, 0, 0, 0] + [np.nan] * 4)


@given(lengths=st.lists(st.integers(1, 9), min_size=1, max_size=5), seed=st.integers(0, 99))
def test_selected_rows_keep_their_times(lengths, seed):
    def times(part):
        steps = zip(part.start_times, part.lengths, strict=True)
        return [start + i * 60 * 10**9 for start, length in steps for i in range(length)]

    whole = recording(np.arange(sum(lengths)), lengths)
    keep = np.random.default_rng(seed).random(len(whole)) < 0.6
    assert times(whole.select(keep)) == np.array(times(whole))[keep].tolist()
    assert (
        times(whole.rows(slice(seed % len(whole), len(whole)))) == times(whole)[seed % len(whole) :]
    )


def test_the_power_type_of_training_is_the_one_used_later():
    table, model = home(), CRF({})
    model.partial_fit([frame(table["mains"], APPARENT)], meters(table))
    both = frame(table["mains"] * 0).join(frame(table["mains"], APPARENT))
    assert_frame_equal(model.disaggregate_chunk([both])[0], predict(model, table))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (lambda t: (mains(t)[0], meters(t)), "list of frames"),
        (lambda t: (mains(t.reset_index()), meters(t)), "DatetimeIndex"),
        (lambda t: (mains(t), []), "at least one appliance"),
        (lambda t: (mains(t), meters(t) * 2), "given twice"),
        (lambda t: (mains(t, t), meters(t)), "one of each per building"),
        (lambda t: (mains(t[:9]), meters(t[9:])), "share no timestamp"),
        (lambda t: (mains(t), meters(t.assign(heater=np.nan))), r"\['heater'\] have no readings"),
        (lambda t: (mains(t.tz_localize(None)), meters(t)), "time zone"),
        (lambda t: (mains(t.assign(mains="high")), meters(t)), "other than numbers"),
        (lambda t: ([frame(t["mains"], REACTIVE)], meters(t)), "Cannot find the power column"),
        (lambda t: (mains(t, t[::2]), meters(t, t[::2])), "period of 120 s"),
        (lambda t: (mains(t), meters(t[::3])), "'cooler' have a sample period of 180 s.* 60 s"),
    ],
)
def test_bad_training_data_is_refused_and_the_model_is_kept(arguments, message):
    model = fitted(CRF({}), home(100))
    before = predict(model, home(50))
    with pytest.raises(ValueError, match=message):
        model.partial_fit(*arguments(home(50)))
    assert_frame_equal(predict(model, home(50)), before)


def test_an_appliance_that_is_left_without_a_label_is_refused():
    with pytest.raises(ValueError, match=r"\['b'\] have no usable reading"):
        CRF({}).fit_arrays(["a", "b"], recording([5, 5]), np.float32([[1, np.nan]] * 2))


def test_two_rows_that_dropna_leaves_are_not_taken_for_another_period():
    table, model = home(4), fitted(CRF({}), home(100))
    table.iloc[1:3] = np.nan
    assert table.dropna().index.freq == pd.Timedelta("180s")
    assert_frame_equal(predict(model, table.dropna()), predict(model, table).iloc[[0, 3]])


def test_daily_frames_keep_their_times_over_a_clock_change():
    index = pd.date_range("2024-03-29", periods=5, freq="24h", tz="UTC").tz_convert("Europe/London")
    found, watts = gathered(home(5).set_axis(index))
    assert frames.to_frames(found, watts[:, :1])[0].index.equals(index)


def test_a_building_without_a_usable_row_is_reported(caplog):
    found, _ = gathered(home(20), home(20).assign(heater=np.nan, cooler=np.nan))
    assert found.buildings.tolist() == [0]
    assert "Training frames [1] have no row" in caplog.text


def test_input_past_the_limits_is_refused(monkeypatch):
    with pytest.raises(ValueError, match="101 appliances are past the limit of 100"):
        CRF({}).partial_fit(mains(home()), [(i, mains(home())) for i in range(101)])
    monkeypatch.setattr(frames, "MAX_ROWS", 500)
    with pytest.raises(ValueError, match="600 rows are past the limit of 500"):
        fitted(CRF({}))
