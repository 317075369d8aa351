"""What every model promises, over both classes and every sub-model."""

import random
import tempfile
import warnings
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from nilmtk_crf.totals import within_mains
from tests.helpers import (
    ACTIVE,
    MODELS,
    fitted,
    frame,
    home,
    is_network,
    mains,
    make,
    meters,
    recording,
)
from tests.helpers import predict as predict_table

NAMES = ["cooler", "heater"]
APPARENT = ("power", "apparent")


@pytest.fixture(params=MODELS, scope="module")  # a kind's tests run together, and compile once
def kind(request):
    if is_network(request.param) and not find_spec("keras"):
        pytest.skip("needs the extra 'networks'")
    return request.param


@cache
def trained(kind):
    return fitted(make(kind))


def predict(model, table=None):
    return predict_table(model, home(200, seed=1) if table is None else table)


def assert_valid(output, given_frame, names=NAMES):
    assert output.index.equals(given_frame.index)
    assert list(output.columns) == names
    assert np.isfinite(output.to_numpy()).all()
    assert (output.to_numpy() >= 0).all()


def assert_same(kind, left, right):
    # Networks are promised the same to within a watt and 1%; the others to the bit.
    assert_frame_equal(
        left,
        right,
        check_exact=not is_network(kind),
        **({"rtol": 0.01, "atol": 1} if is_network(kind) else {}),
    )


def test_unknown_keys_and_bad_values_name_the_nearest_valid_one(kind):
    with pytest.raises(ValueError, match="Did you mean 'seed'"):
        make(kind, sead=1)
    with pytest.raises(ValueError, match="'n_jobs' must be"):
        make(kind, n_jobs=0)
    assert make(kind, mains_mean=1, mains_std=2, device="cpu").MODEL_NAME


def test_predicting_before_fitting_or_at_another_period_is_refused(kind):
    with pytest.raises(RuntimeError, match="not fitted"):
        predict(make(kind))
    for period in (30, 120):
        with pytest.raises(ValueError, match=f"period of {period} s.* 60 s"):
            predict(trained(kind), home(50, period=period))


def test_inputs_and_the_process_are_left_alone(kind, tmp_path, monkeypatch, capfd):
    trained(kind)  # the first use imports libraries
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    table = home()
    table.iloc[5] = np.nan
    table.iloc[9] = -3
    arguments = mains(table), meters(table)
    before = random.getstate(), np.random.get_state()[1].tolist(), list(warnings.filters)
    capfd.readouterr()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = make(kind)
        model.partial_fit(*arguments)
        output = model.disaggregate_chunk(arguments[0])[0]
        output.iloc[:] = 7
    assert not [str(warning.message) for warning in caught if "keras" not in warning.filename]
    assert (random.getstate(), np.random.get_state()[1].tolist(), warnings.filters) == before
    assert capfd.readouterr() == ("", "")
    assert Path.cwd() == tmp_path
    assert not list(tmp_path.iterdir())
    assert_frame_equal(arguments[0][0], mains(table)[0])
    assert_frame_equal(arguments[1][1][1][0], frame(table["heater"]))


def test_the_seed_alone_fixes_the_result(kind):
    serial = fitted(make(kind, n_jobs=1), names=NAMES[::-1])
    assert_same(kind, predict(serial)[NAMES], predict(trained(kind)))


def test_nothing_reaches_across_a_gap_or_between_buildings(kind):
    first, second = home(300, seed=1)[:120], home(300, seed=2)[150:]
    model = trained(kind)
    apart = model.disaggregate_chunk(mains(first, second))
    assert_same(kind, apart[0], predict(model, first))
    if kind != "mc-treecnn":  # its images span gaps by design
        assert_same(kind, predict(model, pd.concat([first, second])), pd.concat(apart))


def test_short_dropouts_of_mains_are_bridged_in_watts_and_in_energy(kind):
    model, table = trained(kind), home(200, seed=1)
    table.iloc[[20, 60, 61, 62, 130]] = np.nan
    output, filled = predict(model, table), table.interpolate()
    assert_frame_equal(output, predict(model, filled), rtol=0.01, atol=1)
    assert_same(kind, predict(model, table.dropna()), output[table["mains"].notna()])
    energies = [model.energy(mains(own)) for own in (table, table.dropna(), filled)]
    np.testing.assert_allclose(energies[:2], [energies[2]] * 2, rtol=0.01)


def test_each_appliance_trains_on_the_rows_and_homes_that_have_it(kind):
    first, second = home(), home(seed=2)
    first.loc[first.index[7::20], "cooler"] = np.nan
    model = make(kind, **({"max_length": 1} if kind.startswith("mc-") else {}))
    meters_of_both = [
        ("cooler", [frame(first["cooler"]), pd.DataFrame()]),
        ("heater", [frame(first["heater"] * np.nan), frame(second["heater"])]),
    ]
    model.partial_fit(mains(first, second), meters_of_both)
    assert_valid(predict(model), home(200))
    if kind == "neural":
        return  # its one network learns from all appliances at once
    # On arrays, since the cap on the total lets one appliance's estimate change another's.
    test, alone = recording(home(200, seed=1)["mains"]), fitted(make(kind), first, names=["cooler"])
    assert_same(kind, *(pd.DataFrame(own.predict_arrays(test)[:, 0]) for own in (model, alone)))


def test_the_plugs_reading_in_a_bridged_row_is_not_a_label(kind):
    table = home(300)
    table.loc[table.index[7::20], "mains"] = np.nan
    wrong = table.assign(cooler=table["cooler"].mask(table["mains"].isna(), 900))
    outputs = [predict(fitted(make(kind), own, names=["cooler"])) for own in (table, wrong)]
    assert_same(kind, *outputs)


def test_chunks_with_overlaps_and_replays_equal_joint_training(kind, tmp_path):
    homes = home(400), home(400, seed=3)  # on the same timestamps
    model = make(kind, chunk_wise_training=True, save_model_path=tmp_path / "model")
    for epoch in range(2):
        for table in homes:
            for chunk in (table[:151], table[150:151], table[:0], table[150:]):
                model.partial_fit(mains(chunk), meters(chunk), epoch)
    assert not (tmp_path / "model").exists()
    assert_same(kind, predict(model), predict(fitted(make(kind), *homes)))
    assert (tmp_path / "model").exists()


def test_appliances_that_are_never_or_always_on(kind):
    table = home().assign(idle=0.0, steady=75.0)
    output = predict(fitted(make(kind), table, names=["idle", "steady"]))
    assert_valid(output, home(200), ["idle", "steady"])
    assert output["idle"].max() < 10
    if not is_network(kind) and kind not in ("mc-hart85", "mc-foreign"):
        assert output["steady"].median() == pytest.approx(75, abs=1)


def test_a_saved_model_predicts_the_same(kind, tmp_path):
    trained(kind).save_model(tmp_path)
    loaded = make(kind, **{"pretrained-model-path": str(tmp_path)})
    assert loaded.load_model_path
    assert_frame_equal(predict(loaded), predict(trained(kind)), check_exact=kind != "mc-foreign")
    assert_frame_equal(loaded.summary(), trained(kind).summary())


def test_energy_is_in_kilowatt_hours(kind):
    table = home(200, seed=1)
    energy = trained(kind).energy(mains(table, table))
    assert list(energy.index) == NAMES
    whole = recording(table["mains"], start=table.index[0])
    unbiased = within_mains(trained(kind).predict_arrays(whole, True), whole)
    np.testing.assert_allclose(energy, 2 * unbiased.sum(axis=0) / 60 / 1000, rtol=1e-3)


def test_mains_that_is_net_of_solar_works(kind):
    table = home()
    table["mains"] -= 2500 * np.sin(np.linspace(0, np.pi, len(table))).astype(np.float32)
    assert_valid(predict(fitted(make(kind), table, names=["heater"]), table), table, ["heater"])


def test_mains_in_kilowatts_is_refused(kind):
    with pytest.raises(ValueError, match="seem to be in kW"):
        predict(trained(kind), home(1500) / 1000)


def test_appliances_never_add_up_to_more_than_mains(kind):
    table = home(200, seed=1)
    table["mains"] *= 0.85
    assert (predict(trained(kind), table).sum(axis=1) <= table["mains"] + 0.01).all()


@st.composite
def messy_homes(draw, fewest_rows):
    """Homes with gaps, NaN, wild readings, any time zone, and rows in any order."""
    table = home(150, seed=draw(st.integers(0, 3)))[: draw(st.integers(fewest_rows, 150))]
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    spared = np.arange(len(table)) < fewest_rows
    for value in draw(st.lists(st.sampled_from([np.nan, np.inf, -50, 0, 99_999]), max_size=3)):
        table.loc[(rng.random(len(table)) < 0.05) & ~spared, "mains"] = value
    table.loc[(rng.random(len(table)) < draw(st.sampled_from([0, 0.05]))) & ~spared, "cooler"] = (
        None
    )
    table = table[(rng.random(len(table)) > draw(st.sampled_from([0, 0.05]))) | spared]
    table = table.tz_convert(draw(st.sampled_from(["UTC", "US/Eastern", "Asia/Kolkata", None])))
    table.index = table.index.as_unit(draw(st.sampled_from(["ns", "s"])))
    return table.sample(frac=1, random_state=0) if draw(st.booleans()) else table


@settings(max_examples=12)
@given(tables=st.lists(messy_homes(fewest_rows=0), max_size=3), swap=st.booleans())
def test_any_frames_get_one_valid_output_each(kind, tables, swap):
    given_frames = [
        pd.DataFrame({APPARENT: table["mains"] + 500, ACTIVE: table["mains"]}) for table in tables
    ]
    given_frames = [part.iloc[:, ::-1] if swap else part for part in given_frames]
    outputs = trained(kind).disaggregate_chunk(given_frames)
    assert len(outputs) == len(tables)
    for output, table in zip(outputs, tables, strict=True):
        assert_valid(output, table)
        assert_same(kind, output.sort_index(), predict(trained(kind), table.sort_index()))


@settings(max_examples=4)
@given(
    table=messy_homes(fewest_rows=2),
    names=st.lists(
        st.sampled_from(["../x", "<b>", "=1+1", ("light", 2), ("light", 1), 7, "é"]),
        min_size=2,
        max_size=2,
        unique=True,
    ),
)
def test_any_training_frames_and_names_work(kind, table, names, tmp_path_factory):
    folder = tmp_path_factory.mktemp("names")
    model = make(kind, save_model_path=folder / "model")
    # The meters start late and run on, and the second building has no rows.
    late = pd.concat([table, table.shift(1000, freq="min")])
    appliances = [
        (name, [frame(late[own]), pd.DataFrame()]) for name, own in zip(names, NAMES, strict=True)
    ]
    model.partial_fit([frame(table["mains"]), pd.DataFrame()], appliances)
    assert_valid(predict(model, table), table, names)
    assert make(kind, pretrained_model_path=folder / "model").appliances_ == names
    assert len([path for path in folder.rglob("*") if path.is_file()]) == 1
    assert list(model.summary().index) == names
