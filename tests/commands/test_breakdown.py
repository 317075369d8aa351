import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import nilmtk_mc
from nilmtk_crf import LinearChainCRFDisaggregator
from nilmtk_mc.commands.breakdown import PAGE, TABLES
from nilmtk_mc.datasets import simulate_house
from nilmtk_mc.shipped.card import CARD_FILE, Card, Rules
from tests.report.pages import Page

EXPORTS = Path(__file__).parents[1] / "datasets" / "exports"
NAMES = {"fridge": "fridge", "kettle": "kettle", "dish washer": "=<b>"}
PARTS = ["always on", "everything else"]


@pytest.fixture(scope="module")
def fortnight():
    return simulate_house(14).rename(columns=NAMES)


@pytest.fixture(scope="module")
def model(tmp_path_factory, fortnight):
    folder, known = tmp_path_factory.mktemp("model"), fortnight[:"2024-01-09"]
    fitted = LinearChainCRFDisaggregator({"save_model_path": folder, "estimate": "mean"})
    fitted.partial_fit([known[["mains"]]], [(name, [known[[name]]]) for name in NAMES.values()])
    return folder


@pytest.fixture
def days(fortnight):
    return fortnight["2024-01-10":]


@pytest.fixture
def breakdown(cli, model):
    """Breaks some mains down, and returns the totals."""

    def breakdown(mains, *options):
        mains.to_csv("meter.csv")
        status, _, err = cli("breakdown", "meter.csv", "--model", model, *options)
        assert (status, err) == (0, "")
        return table("totals")

    return breakdown


def table(name):
    return pd.read_csv(f"meter-breakdown/{name}.csv", index_col=0)


def text():
    return " ".join(Page(f"meter-breakdown/{PAGE}").texts)


def kwh(watts):
    return watts.sum() / 60_000


def test_the_figures_are_near_the_plugs_and_add_up(breakdown, days):
    totals = breakdown(days["mains"], "--price", "$0.50")
    for name in "fridge", "kettle":
        assert totals.loc[name, "kWh"] == pytest.approx(kwh(days[name]), rel=0.15)
    bought = totals.loc["from the grid", "kWh"]
    assert bought == pytest.approx(kwh(days["mains"]), rel=0.005)
    assert totals["kWh"].sum() == pytest.approx(2 * bought, abs=0.01)
    np.testing.assert_allclose(totals["cost"], totals["kWh"] / 2, atol=0.001)
    np.testing.assert_allclose(table("days").sum()[:-1], totals["kWh"], atol=0.01)
    assert (
        table("hours")["from the grid"].idxmax()
        == days["mains"].groupby(days.index.hour).mean().idxmax()
    )
    shown = re.search(r"that cost \$(\S+)", text())[1]
    assert float(shown) == pytest.approx(bought / 2, abs=0.01)
    assert totals["kWh low"].isna().all() and "no range" in text()

    runs = table("runs").loc["kettle"]
    boiling = days["kettle"][days["kettle"] > 500].index
    starts = pd.to_datetime(runs["start"], utc=True)
    assert np.mean([abs(boiling - start).min() <= pd.Timedelta("1min") for start in starts]) > 0.9
    page = Page(f"meter-breakdown/{PAGE}")
    assert len(page.jumps) == len(table("runs"))
    assert {start.timestamp() for start in starts} <= {jump[3] for jump in page.jumps}
    assert "b" not in page.tags and "'=<b>" in totals.index
    assert all(link[1:] in page.ids for link in page.links)


def test_an_appliance_that_is_not_there_has_no_figure_anywhere(breakdown, days):
    totals = breakdown(days["mains"] - days["=<b>"], "--price", "1")
    assert totals.loc["'=<b>", "result"] in ("not found", "not sure")
    assert totals.loc["'=<b>"].count() == 1
    for name in TABLES[1:]:
        assert "<b>" not in Path("meter-breakdown", name).read_text()


def test_only_what_the_home_has_is_looked_for(breakdown, refused, model, days):
    totals = breakdown(days["mains"], "--appliances", "Refrigerator", "tumble_dryer")
    assert totals["result"].dropna().to_dict() == {
        "fridge": "found",
        "tumble dryer": "not looked for",
    }
    arguments = "breakdown", "meter.csv", "--model", model
    assert "--overwrite" in refused(*arguments)
    assert "'fridge'" in refused(*arguments, "--overwrite", "--appliances", "fridg")
    assert "--price" in refused(*arguments, "--overwrite", "--price", "bash.28")


def test_a_card_gives_the_ranges_of_its_own_model_only(breakdown, model, days, monkeypatch):
    rules = Rules(factors={3: {"fridge": 1.25, "kettle": 1000}, 28: {"fridge": 2}})
    card = Card(trained_on=["Some 1"], credits=["Thanks to Some."], rules=rules)
    monkeypatch.setattr("nilmtk_mc.shipped.card.SHIPPED", Path())
    Path(CARD_FILE).write_text(card.model_dump_json())
    assert breakdown(days["mains"])["kWh low"].isna().all()

    fitted = LinearChainCRFDisaggregator({"pretrained_model_path": model, "estimate": "median"})
    fitted.trained_on_ = ["Some 1"]
    monkeypatch.setattr(nilmtk_mc, "load_model", lambda _: fitted)
    totals = breakdown(days["mains"], "--overwrite")
    middle, low, high = totals.loc["fridge", ["kWh", "kWh low", "kWh high"]]
    assert [low, high] == pytest.approx([0.8 * middle, 1.25 * middle], abs=0.002)
    assert totals.loc["kettle", "kWh high"] == totals.loc["from the grid", "kWh"]
    assert "Thanks to Some." in text()


def test_finer_readings_give_the_same_breakdown(breakdown, days):
    minutes = breakdown(days["mains"])
    fine = simulate_house(14, period=10)["2024-01-10":]
    seconds = breakdown(fine["mains"].tz_localize(None), "--overwrite")
    np.testing.assert_allclose(seconds["kWh"], minutes["kWh"], rtol=0.1)


def test_half_hours_give_the_pattern_and_name_no_appliance(breakdown):
    times = pd.date_range("2024-01-01", periods=96, freq="30min", tz="Asia/Kolkata")
    totals = breakdown(pd.Series(0.05 + (times.hour == 18), times, name="Consumption (kWh)"))
    assert totals["kWh"].dropna().to_dict() == dict(
        zip([*PARTS, "from the grid"], [4.8, 4, 8.8], strict=True)
    )
    assert table("hours")["everything else"].to_dict() == dict.fromkeys(range(24), 0) | {18: 2}
    assert "every 30 minutes" in text() and "at least every minute" in text()
    assert table("runs").empty


@pytest.mark.parametrize("step", ["h", "D", "MS"])
def test_hours_days_and_months_keep_their_energy_and_their_dates(breakdown, step):
    times = pd.date_range("2024-03-20", periods=20, freq=step, tz="Europe/Berlin")
    used = pd.Series(
        np.random.default_rng(0).uniform(1, 9, 20).round(2), times, name="Consumption (kWh)"
    )
    breakdown(used)
    expected = used.groupby(times.strftime("%Y-%m-%d")).sum()
    assert table("days")["from the grid"].to_dict() == pytest.approx(expected.to_dict())


def test_days_of_repeated_readings_are_not_searched(breakdown, days):
    mains = days["mains"].copy()
    mains[:"2024-01-11"] = mains[:"2024-01-11"].resample("15min").transform("mean")
    breakdown(mains)
    assert list(table("days")["fridge"] > 0) == [False, False, True, True, True]
    assert "too far apart" in text()


def test_a_few_hours_name_no_appliance(breakdown, days):
    totals = breakdown(days["mains"][:300])
    assert set(totals["result"].dropna()) == {"not looked for"} and "only 5 hours" in text()


def test_solar_panels_hide_neither_the_always_on_load_nor_what_was_bought(breakdown, days):
    plain = breakdown(days["mains"])
    sun = 2000 * np.maximum(np.sin((days.index.hour + days.index.minute / 60 - 6) * np.pi / 12), 0)
    net = (days["mains"] - sun).tz_convert("Asia/Tokyo")  # whose noon is this home's night
    totals = breakdown(net, "--overwrite", "--price", "1")
    assert totals.loc["always on", "kWh"] == pytest.approx(plain.loc["always on", "kWh"], rel=0.1)
    assert totals.loc["from the grid", "kWh"] == pytest.approx(kwh(net.clip(lower=0)), rel=0.01)
    assert totals.loc["sent to the grid", "kWh"] == pytest.approx(-kwh(net.clip(upper=0)), rel=0.01)
    assert np.isnan(totals.loc["sent to the grid", "cost"])


@pytest.mark.parametrize(
    "name, net",
    [
        ("emporia-legs", 5.94),
        ("homewizard-counters", 5.94),
        ("shelly-energy", 2.94),
        ("home-assistant-on-change", 5.71),
    ],
)
def test_exports_keep_their_total(cli, model, name, net):
    file = EXPORTS / f"{name}.csv.gz"
    assert cli("breakdown", file, "--model", model, "-o", "meter-breakdown").status == 0
    used = table("totals")["kWh"]
    assert used["from the grid"] - used.get("sent to the grid", 0) == pytest.approx(net, abs=0.02)
    assert str(EXPORTS) not in text()
