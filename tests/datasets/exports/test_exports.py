"""What meters export. All files are made up: one day of 5.94 kWh, of which a fridge uses 0.90."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nilmtk_mc_cli
from nilmtk_mc.datasets import read_meter_csv

FILES = Path(__file__).parent
MINUTE = np.arange(1440)
TIMES = pd.date_range("2024-07-15", periods=1440, freq="min", name="time")
FRIDGE = pd.Series(100.0 * (MINUTE % 48 < 18), TIMES)
KETTLE = pd.Series(2400.0 * np.isin(MINUTE, [420, 421, 422, 1080, 1081, 1082]), TIMES)
MAINS = 200 + FRIDGE + KETTLE
NET = MAINS - 1500.0 * ((MINUTE >= 600) & (MINUTE < 720))
DRAWN, RETURNED = NET.clip(lower=0), (-NET).clip(lower=0)
AT_NIGHT = pd.Series(MINUTE < 420, TIMES)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("exports") / "meter.csv"

    def read(table, **options):
        path.write_text(table if isinstance(table, str) else pd.DataFrame(table).to_csv(), "utf-8")
        return read_meter_csv(path, **options)

    return read


def kwh(frame):
    """Of each column that is not more about mains; the rows must be evenly spaced."""
    steps = np.unique(np.diff(frame.index.asi8)) / 1e9
    assert not (steps % steps[0]).any()
    watts = frame.filter(regex="^(?!mains )").astype(float).rename(columns=str.lower)
    return pytest.approx((watts.sum() * steps[0] / 3.6e6).to_dict(), rel=0.002)


def energy(watts, period="1min"):
    return watts.resample(period).sum() / 60_000


def total(watts, start=4000.0, period="1min"):
    """A counter's readings, from the start of the day to its end."""
    used = energy(watts, period)
    times = pd.date_range(TIMES[0], periods=len(used) + 1, freq=period, name="time")
    return pd.Series(start + np.r_[0, used.cumsum()], times).round(5)


def on_change(values):
    return values[(values.diff() != 0) | (values.index == values.index[-1])]


def long(sensors, name="entity_id", value="state", time="last_changed"):
    rows = pd.concat(sensors, names=[name, time]).rename(value).reset_index()
    return rows.sort_values(time, kind="stable").to_csv(index=False)


def quarters(start, end, ends_after="15min", form="%H:%M"):
    used = energy(MAINS, "15min")
    ends = (used.index + pd.Timedelta(ends_after)).strftime(form)
    table = {"DATE": used.index.date, start: used.index.strftime("%H:%M"), end: ends}
    return pd.DataFrame(table | {"USAGE": used.to_numpy(), "UNITS": "kWh", "COST": "$0.02"})


def registers():
    flows = {"Offtake Night": DRAWN[:420], "Offtake Day": DRAWN[420:]}
    flows |= {"Injection Night": RETURNED[:420], "Injection Day": RETURNED[420:]}
    used = {name: energy(watts, "15min") for name, watts in flows.items()}
    rows = pd.concat(used, names=["Register", "From"]).rename("Volume").reset_index()
    return rows.assign(Unit="kWh", Validation="Read").to_csv(index=False, sep=";", decimal=",")


def row_for_each_day():
    used = energy(MAINS, "30min")
    return pd.DataFrame([used.to_numpy()], ["2024-07-15"], used.index.strftime("%H:%M")).to_csv()


def glitched(totals):
    totals = totals.copy()
    totals.iloc[[100, 300, 301, 302]] = 0
    totals.iloc[500] -= 0.05
    totals.iloc[700] = 99999
    totals.iloc[900:905] = np.nan
    return totals


BOTH = {"mains": 5.94, "fridge": 0.9}
HOUSEHOLD = {"mains": "Global_active_power", "unit": "kW"}


@pytest.mark.parametrize(
    ("name", "options", "period", "expected"),
    [
        ("home-assistant-on-change", {}, 60, {"mains": 5.71}),
        ("home-assistant-two-sensors", {}, 60, BOTH),
        ("emporia-legs", {}, 60, BOTH),
        ("emporia-energy", {}, 60, {"mains": 5.94}),
        ("emporia-energy", {"unit": "kW"}, 60, {"mains": 5.94}),
        ("shelly-energy", {}, 60, {"mains": 2.94}),
        ("homewizard-counters", {}, 900, {"mains": 5.94}),
        ("octopus-half-hours", {}, 1800, {"mains": 5.94}),
        ("household-no-units", HOUSEHOLD, 60, {"mains": 5.94}),
        ("three-phase", {"mains": "W"}, 60, {"mains": 5.94}),
        ("three-phase", {"mains": ["W1", "W2", "W3"]}, 60, {"mains": 5.94}),
        ("other-sensors", {"timezone": "Europe/London"}, 60, BOTH),
    ],
)
def test_sample_exports(name, options, period, expected):
    frame = read_meter_csv(FILES / f"{name}.csv.gz", **options)
    assert kwh(frame) == expected
    assert frame.index[0].value == TIMES[0].value
    assert (frame.index[1] - frame.index[0]).total_seconds() == period


def test_what_is_particular_to_the_samples():
    def sample(name, **options):
        return read_meter_csv(FILES / f"{name}.csv.gz", **options)

    assert str(sample("emporia-legs").index.tz) == "America/New_York"
    assert sample("shelly-energy").loc["2024-07-15 11:00", "mains"] == pytest.approx(-1300, 0.01)
    assert sample("octopus-half-hours")["mains"][:2].tolist() == [260, 240]
    signals = {"mains": 300, "mains apparent": 315, "mains reactive": 90, "mains current": 1.36}
    assert sample("three-phase", mains="W").iloc[0].to_dict() == pytest.approx(signals)
    stated = sample("household-no-units", unit=["kW", "Sub_metering_2=Wh"])
    assert kwh(stated) == {"mains": 5.94, "sub_metering_2": 1.08}


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        (
            "home-assistant-on-change",
            r"5.71 kWh; readings cover 95.8% of the span, and 1 h is miss",
        ),
        ("shelly-energy", r"2.94 kWh.*net of solar.*less 'Returned energy.*Left out 'Min V'"),
    ],
)
def test_convert_says_what_was_read(name, printed, tmp_path, capsys):
    arguments = ["convert", "csv", str(FILES / f"{name}.csv.gz"), str(tmp_path / "out.h5")]
    assert nilmtk_mc_cli.main(arguments) == 0
    assert re.search(printed, capsys.readouterr().out, re.S)


ONLY_MAINS = {
    "on change, untitled": {"power": on_change(MAINS)},
    "three phases": {"L1 (W)": MAINS - 100, "L2 (W)": 60.0, "L3 (W)": 40.0},
    "phases and their sum": {"Phase A W": MAINS - 100, "Phase B W": 100.0, "Total W": MAINS},
    "phases of a meter with a digit": long(
        {"sensor.p1_meter_power": on_change(MAINS)}
        | {f"sensor.p1_meter_power_l{n}": on_change(MAINS / 3) for n in (1, 2, 3)}
    ),
    "a counter": {"Meter reading (kWh)": total(MAINS)},
    "a counter, newest first": {"ImportkWh": total(MAINS, period="5min")[::-1]},
    "a counter that dips and spikes": {"kWh": glitched(total(MAINS))},
    "a young counter that dips": {"kWh": glitched(total(MAINS, 0))},
    "a counter that is reset": {
        "kWh today": total(MAINS, 0).pipe(lambda t: t - t.iloc[700] * (t > t.iloc[700]))
    },
    "a counter on change": long({"Energy (kWh)": on_change(total(MAINS).round(2))}),
    "tariffs with blanks": {
        "Peak kWh": energy(MAINS).mask(AT_NIGHT),
        "Off-peak kWh": energy(MAINS).where(AT_NIGHT),
    },
    "power that slows down": {"W": pd.concat([MAINS[:720], MAINS[720:].resample("15min").mean()])},
    "energy that speeds up": {"kWh": pd.concat([energy(MAINS[:720], "1h"), energy(MAINS[720:])])},
    "a counter that slows": {"kWh": pd.concat([total(MAINS)[:600], total(MAINS)[600::30]])},
    "ends of intervals": {"kWh": energy(MAINS, "30min").shift(1, "30min").rename_axis("End time")},
    "a unit column": quarters("START TIME", "END TIME").to_csv(index=False),
    "ends that are included": quarters("From", "To", "14min").to_csv(index=False),
    "use beside solar": {
        "Energy Produced (Wh)": 1000 * energy(MAINS - NET),
        "Energy Consumed (Wh)": 1000 * energy(MAINS),
        "Exported to Grid (Wh)": 1000 * energy(RETURNED),
        "Imported from Grid (Wh)": 1000 * energy(DRAWN),
    },
    "a clamp that is reversed": {"Mains (kWh)": -energy(MAINS)},
    "demand beside energy": {"kWh": energy(MAINS, "1h"), "Demand kW": MAINS.resample("1h").max()},
    "watt-seconds": {"Energy (Ws)": MAINS * 60},
    "megawatt-hours": {"Energy (MWh)": energy(MAINS) / 1000},
    "the bounds of a query": {
        "_start": "2024-07-01 00:00",
        "_stop": "2024-08-01 00:00",
        "W": MAINS,
    },
    "no appliances": {
        "mains": MAINS,
        "outside": 15 + MINUTE / 200,
        "U": 230.0,
        "row": MINUTE,
        "Fridge temperature": FRIDGE,
        "fridge (A)": FRIDGE / 230,
        "Gas (kWh)": energy(FRIDGE),
        "Solar (W)": MAINS - NET,
        "Cost": FRIDGE,
    },
}


@pytest.mark.parametrize("kind", ONLY_MAINS)
def test_kinds_of_mains(read, kind):
    frame = read(ONLY_MAINS[kind])
    assert kwh(frame) == {"mains": 5.94}
    assert frame.index[0] == TIMES[0]
    assert frame["mains"].between(0, 3001).all()


NET_MAINS = {
    "registers in rows": registers(),
    "returned with a minus": {"Import (kW)": DRAWN / 1000, "Export (kW)": -RETURNED / 1000},
    "OBIS codes": {"1.8.0 [kWh]": total(DRAWN), "2.8.0 [kWh]": total(RETURNED, 7)},
    "a counter that runs backwards": {"Grid [kWh]": total(NET)},
    "already net": {"Power (W)": NET, "Export (W)": RETURNED},
    "on change": long({"import_power": on_change(DRAWN), "export_power": on_change(RETURNED)}),
}


@pytest.mark.parametrize("kind", NET_MAINS)
def test_kinds_of_net_mains(read, kind):
    frame = read(NET_MAINS[kind])
    assert kwh(frame) == {"mains": 2.94}
    assert frame["mains"].min() == pytest.approx(-1300, rel=0.01)


WITH_FRIDGE = {
    "a plug's counter": {"mains": MAINS, "fridge (kWh)": total(FRIDGE, 12)},
    "a plug's power and energy": {"mains": MAINS, "fridge_kwh": total(FRIDGE), "fridge_w": FRIDGE},
    "a slower plug": {"mains": MAINS, "fridge": FRIDGE.resample("5min").mean()},
    "a plug on change": long({"home": MAINS, "fridge": on_change(FRIDGE)}, "name", "W", "time"),
    "energy in rows": long({"Total": energy(MAINS), "Fridge": energy(FRIDGE)}, "Wat", "kWh", "t"),
    "only the minutes in which it ran": long(
        {"Total": energy(MAINS), "Fridge": energy(FRIDGE)[FRIDGE > 0]}, "Name", "kWh", "t"
    ),
    "other entities": long(
        {
            "switch.kettle": KETTLE.map({0: "off", 2400: "on"}),
            "sensor.fridge_temperature": on_change(FRIDGE / 25),
            "sensor.fridge_current_consumption": on_change(FRIDGE),
            "sensor.house_power": on_change(MAINS),
            "sensor.house_energy": total(MAINS),
        }
    ),
}


@pytest.mark.parametrize("kind", WITH_FRIDGE)
def test_kinds_of_appliance(read, kind):
    assert kwh(read(WITH_FRIDGE[kind])) == BOTH


SLOW_RISE = pd.Series([1.0, 1.5, 2.0], TIMES[::480])
QUESTIONS = [
    ({"Consumption": energy(MAINS, "30min")}, "--unit kWh", {"unit": "kWh"}, 5.94),
    ({"Consumption": energy(MAINS, "30min") * 1000}, "--unit W or Wh", {"unit": "Wh"}, 5.94),
    ({"Energy": energy(MAINS) * 1000}, "--unit kWh or Wh", {"unit": "Wh"}, 5.94),
    ({"meter": glitched(total(MAINS))}, "counts up.*--unit kWh", {"unit": "kWh"}, 5.94),
    (row_for_each_day(), "--unit kWh", {"unit": "kWh"}, 5.94),
    ({"kWh": SLOW_RISE}, "kWh=kWh-total", {"unit": "kWh=kWh-total"}, 1),
    ({"kWh": SLOW_RISE}, "kWh=kWh-interval", {"unit": {"kWh": "kWh-interval"}}, 4.5),
    ({"reading": total(MAINS, 5000).round()}, "counts up", {"unit": "kWh"}, 6),
    (
        {"Delivered kWh": energy(DRAWN), "Received kWh": energy(RETURNED)},
        "--returned",
        {"mains": "Delivered", "returned": "Received"},
        2.94,
    ),
    (
        {"Meter id": np.where(AT_NIGHT, "old", "new"), "kWh": energy(MAINS)},
        "--mains; repeat",
        {"mains": ["old", "new"]},
        5.94,
    ),
    ({"CT1": MAINS - 100, "CT2": 100.0}, "--mains; repeat", {"mains": ["CT1", "CT2"]}, 5.94),
    (
        {"Köp W": DRAWN, "Sälj W": RETURNED},
        "--returned",
        {"mains": "Köp", "returned": "Sälj"},
        2.94,
    ),
]


@pytest.mark.parametrize(("table", "advice", "answer", "expected"), QUESTIONS)
def test_following_the_advice_gives_the_right_energy(read, table, advice, answer, expected):
    with pytest.raises(ValueError, match=advice):
        read(table)
    assert kwh(read(table, **answer)) == {"mains": expected}


def test_numbered_channels_are_sensors(read):
    frame = read(long({7: MAINS, 8: FRIDGE}, "channel", "W", "time"), mains="7 W")
    assert kwh(frame) == {"mains": 5.94, "8": 0.9}


def test_a_repeated_hour_in_a_file_sorted_by_the_clock(read):
    times = pd.date_range("2023-10-29", periods=24, freq="15min", tz="Europe/Brussels")
    watts = pd.Series(np.resize([100.0, 300, 200], 24), times)
    frame = read({"W": watts.tz_localize(None).sort_index(kind="stable")}, timezone=str(times.tz))
    assert frame["mains"].to_dict() == watts.to_dict()


def test_a_counter_too_coarse_for_its_period_keeps_its_energy(read, caplog):
    assert kwh(read({"kWh": total(MAINS).round().resample("10s").ffill()})) == {"mains": 6}
    assert "steps of 1000 Wh" in caplog.text


def test_sensors_that_hardly_change_hold_to_the_end_of_the_file(read):
    oven = pd.Series([0.0, 100], TIMES[[0, 720]])
    sensors = {"import_power": on_change(MAINS), "export_power": RETURNED[:1]}
    frame = read(long(sensors | {"tv": FRIDGE[:1], "oven": oven}))
    assert frame.index.equals(TIMES)
    assert kwh(frame) == {"mains": 5.94, "tv": 2.4, "oven": 1.2}


def test_an_outage_is_a_gap_unless_the_log_is_said_to_be_on_change(read):
    noisy = (MAINS + np.random.default_rng(0).normal(0, 5, 1440)).drop(TIMES[100:400])
    assert read({"mains": noisy}).index.equals(noisy.index)
    assert read({"mains": noisy}, logged="on-change").index.equals(TIMES)


def test_energy_counted_during_a_long_gap_is_reported(read, caplog):
    frame = read({"kWh": total(MAINS).drop(TIMES[481:720])})
    assert kwh(frame) == {"mains": 5.94 - 0.95}
    assert "a further 0.95 kWh" in caplog.text


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"mains": np.nan, "fridge": FRIDGE}, "no readings in 'mains'"),
        ({"fridge": FRIDGE, "temperature": 20}, "is mains"),
        ({"L1 W": MAINS.astype(str) + " W", "L2 W": FRIDGE}, "line 2: '300.0 W'"),
        ({"A": MAINS, "B": FRIDGE}, "is mains"),
        ({"Solar (W)": MAINS - NET}, "is mains"),
        ({"Gas (kWh)": energy(MAINS)}, "not mains power or energy"),
        ({"kWh": energy(MAINS).set_axis(TIMES.floor("1h"))}, "its own time of day"),
        ({"W": MAINS.set_axis(TIMES.normalize())}, "its own time of day"),
    ],
)
def test_what_cannot_be_mains_is_refused(read, table, message):
    with pytest.raises(ValueError, match=message):
        read(table, average_repeats=True)


def test_a_leg_without_a_reading_is_not_zero(read):
    frame = read({"L1": MAINS, "L2": FRIDGE.where(MINUTE != 5, "n/a")})
    assert frame["mains"].dropna().index.equals(TIMES.delete(5))


@pytest.mark.parametrize("mark", [-1, -9999, 65535, "#N/A", "NULL", "unavailable", "?"])
def test_marks_for_missing(read, mark):
    assert read({"mains": MAINS[:20].where(MINUTE[:20] != 5, mark)}).index.equals(
        TIMES[:20].delete(5)
    )


@pytest.mark.parametrize("column", ["mains", "kWh"])
def test_a_mistyped_year_is_named(read, column):
    text = (
        pd.DataFrame({column: on_change(MAINS)})
        .to_csv()
        .replace("2024-07-15 00:48", "2042-07-15 00:48")
    )
    with pytest.raises(ValueError, match="line 4: 2042-07-15 00:48 is far from"):
        read(text)


@given(st.lists(st.tuples(st.integers(1, 900), st.integers(60, 3000)), min_size=8, max_size=40))
def test_held_readings_match_a_log_of_every_second(read, changes):
    seconds = pd.Series(np.repeat([w for _, w in changes], [s for s, _ in changes]), dtype=float)
    seconds.index = pd.date_range(TIMES[0], periods=len(seconds), freq="s")
    mains = read(long({"power": on_change(seconds)}))["mains"][:-2]
    if len(mains) > 2:
        truth = seconds.resample(mains.index[1] - mains.index[0], origin=TIMES[0]).mean()
        np.testing.assert_allclose(mains, truth[mains.index], rtol=1e-5)
