import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nilmtk_crf import rolling
from nilmtk_crf.composite import homes, strangers
from nilmtk_crf.composite.homes import CompositeHomes, Mix
from nilmtk_crf.composite.imprint import imprint
from nilmtk_crf.composite.parts import Parts
from tests.helpers import home, recording


@pytest.fixture
def nothing_added(monkeypatch):
    for constant in ("STRANGERS_A_DAY", "THERMOSTAT_SHARE", "SOLAR_SHARE"):
        monkeypatch.setattr(strangers, constant, 0)
    for constant in ("DROPOUT_SHARE", "BASE_LOAD_SPREAD"):
        monkeypatch.setattr(homes, constant, 0)


def drawn(mains, watts, mix, count=200, length=400, seed=0):
    """Signals and watts, each (homes, samples, columns)."""
    watts = np.float32(watts).reshape(len(mains), -1)
    parts = Parts.of(mains, watts, [10] * watts.shape[1])
    made, truth = CompositeHomes(parts, length, mix).draw(count, np.random.default_rng(seed))
    return made.signals.reshape(count, length, -1), truth.reshape(count, length, -1)


def programme(days):
    """Two heatings with a motor between them, every day at ten."""
    run = np.r_[np.full(15, 2000), np.full(30, 100), np.full(15, 2000)]
    return np.tile(np.r_[np.zeros(600), run, np.zeros(780)], days)


def test_homes_hold_no_ghost_of_an_early_or_larger_reading(nothing_added):
    watts = home(3000)["heater"].to_numpy()
    house = recording(np.column_stack([500 + 1.2 * np.roll(watts, -1), 0.3 * watts]))
    signals, moved = drawn(house, watts, Mix(lone_variety=0))
    rest = signals[:, :-1] - np.dstack([1.2 * moved[:, 1:], 0.3 * moved[:, :-1]])
    assert moved.any()
    assert (np.abs(rest - [500, 0]) > 10).mean() < 0.002  # where the recording's two ends meet


def test_machines_vary_less_where_one_is_known_than_where_several_are(nothing_added):
    watts = programme(6)

    def spread(**layout):
        _, made = drawn(recording(watts + 80, **layout), watts, Mix(0.3, running=1))
        peaks = made.max(axis=(1, 2))
        return np.log(peaks[peaks > 1000]).std()

    several = spread(lengths=[4320, 4320], buildings=[0, 1])
    assert several == pytest.approx(homes.SIZE_SPREAD, rel=0.25)
    assert 0 < spread() < several / 2


def test_programmes_gain_and_lose_phases_and_keep_their_time_of_day(nothing_added):
    watts, daylight = programme(6), np.tile(np.r_[np.zeros(360), np.ones(600), np.zeros(480)], 6)
    house = recording(watts + 50 * daylight)
    _, made = drawn(house, watts, Mix(lone_variety=1), length=1440)
    assert {1, 2, 3} <= set((np.diff(1 * (made[..., 0] > 700)) > 0).sum(axis=1))
    signals, made = drawn(house, watts, Mix(lone_variety=0), length=1440)
    assert ((signals - made)[made > 0] > 25).mean() > 0.9  # by chance, 0.42


def test_a_home_without_the_plug_gives_no_label_and_a_lone_plug_no_background(nothing_added):
    watts, noise = programme(2), np.random.default_rng(0).uniform(0, 50, 2880)
    mains = np.r_[watts + 1000 + noise, watts + 5000 + noise, watts]
    house = recording(mains, [2880] * 3, buildings=[0, 1, 2])
    signals, made = drawn(house, np.r_[watts, watts * np.nan, watts], Mix(0))
    floors = signals.min(axis=(1, 2))
    assert (np.isnan(made).all(axis=(1, 2)) == (floors > 2300)).all()
    assert 0.3 < (floors > 2300).mean() < 0.7
    assert floors.min() > 500


@given(rows=st.integers(1, 200), period=st.sampled_from([1, 60, 3600]), seed=st.integers(0, 99))
def test_any_recording_gives_finite_homes(rows, period, seed):
    table, mix = home(200, seed % 3)[:rows], Mix(1, 0.2, 0.2, 0.5, 0.5)
    house = recording(table["mains"], period=period)
    signals, watts = drawn(house, table[["cooler", "heater"]], mix, 5, 50, seed)
    assert np.isfinite(signals).all()
    assert (watts >= 0).all()


def test_an_imprint_has_the_gain_and_edges_of_mains_though_the_clocks_jitter():
    rng = np.random.default_rng(0)
    switches = np.arange(20, 3000, 25)
    jittered = switches + rng.integers(-2, 3, len(switches))
    watts, share = (np.searchsorted(s, np.arange(3020)) % 2 * 160.0 for s in (switches, jittered))
    found = imprint(recording(50 + 1.5 * share), np.float32(watts))[:, 0]
    assert np.median(found[share > 0]) == pytest.approx(240, rel=0.03)
    assert np.abs(found - 1.5 * share).mean() < 0.5 * np.abs(1.5 * (watts - share)).mean()


def test_strangers_come_at_their_rate_and_never_look_like_the_appliance():
    watts = strangers.strangers(400 * 1440, 60, [2000], np.random.default_rng(0))
    rises = rolling.settled_steps(watts, np.array([len(watts)]), 1.0)
    assert watts.min() > -0.01
    assert (rises > 90).sum() == pytest.approx(4 * 400 * 0.89, rel=0.1)
    assert (np.abs(rises - 2000) < 300).sum() < 0.1 * (np.abs(rises - 1000) < 150).sum()


def test_a_run_that_the_plug_missed_is_not_labelled_off_in_the_background(nothing_added):
    watts = np.tile(np.r_[np.zeros(97), np.full(3, 2000.0)], 20)
    plug = np.where(np.arange(2000) // 3 == 33, np.nan, watts)
    plug[97:100] = np.nan
    signals, made = drawn(recording(watts + 80), plug, Mix(0))
    assert not ((signals > 1000) & (made == 0)).any()


@pytest.mark.parametrize(("pause", "has_twins"), [(40, False), (1420, True)])
def test_a_machine_that_cycles_itself_gets_no_thermostat_for_a_twin(
    pause, has_twins, nothing_added, monkeypatch
):
    monkeypatch.setattr(strangers, "THERMOSTAT_SHARE", 1)
    watts = np.resize(np.r_[np.zeros(pause), np.full(20, 2000)], 5760)
    signals, made = drawn(recording(watts + 80), watts, Mix(0))
    peaks = (signals - made - 80).max(axis=(1, 2))
    assert ((np.abs(peaks - 2000) < 150).mean() > 0.1) == has_twins


def test_a_lone_machines_timing_can_vary_while_its_size_does_not(nothing_added):
    watts = programme(6)

    def heatings(timing):
        _, made = drawn(recording(watts + 80), watts, Mix(0.05, lone_timing=timing, running=1))
        peaks, minutes = made.max(axis=(1, 2)), (made > 1000).sum(axis=(1, 2))
        return np.log(peaks[peaks > 1000]).std(), (minutes > 35).mean()

    (exact_size, exact_long), (loose_size, loose_long) = heatings(1), heatings(20)
    assert max(exact_size, loose_size) < 0.02
    assert exact_long < 0.05 < 0.15 < loose_long


def test_made_up_loads_often_have_the_appliances_own_power_factor(nothing_added, monkeypatch):
    monkeypatch.setattr(strangers, "STRANGERS_A_DAY", 30)
    table = home(3000)
    house = recording(np.column_stack([table["heater"] + table["pump"], 2 * table["pump"]]))
    signals, _ = drawn(house, table["heater"], Mix(lone_variety=0, absent=1))
    steps = np.diff(signals, axis=1)
    large = steps[np.abs(steps[..., 0]) > 1500]  # the pump's are 600 W
    assert 0.25 < (np.abs(large[:, 1]) < 5).mean() < 0.6


def test_each_home_is_read_in_the_steps_of_its_own_meter(monkeypatch):
    monkeypatch.setattr(homes, "DROPOUT_SHARE", 0)
    table = home(6000)
    power = table["heater"] + table["pump"] + np.random.default_rng(0).uniform(100, 400, 6000)
    amps = np.r_[power[:3000] // 120, power[3000:] / 120]
    house = recording(np.column_stack([power, amps]), lengths=[3000, 3000], buildings=[0, 1])
    signals, _ = drawn(house, table["heater"], Mix(0.05))
    whole = (signals % 1 == 0).all(axis=1).mean(axis=0)
    assert whole == pytest.approx([0, 0.5], abs=0.1)


@pytest.mark.parametrize(("size", "has_twins"), [(3000, True), (8000, False)])
def test_no_thermostat_copies_an_appliance_that_its_size_gives_away(size, has_twins):
    watts = strangers.thermostats(200_000, 60, [size], [], np.random.default_rng(0))
    assert (np.isclose(watts[watts > 0], size, rtol=0.15).mean() > 0.2) == has_twins
