import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from experiments.shipped import __main__ as shipping
from experiments.shipped import material, rules, trials
from experiments.shipped.card import as_markdown
from experiments.shipped.recordings import Recorded, read_folder
from nilmtk_mc.datasets import simulate_house, write_dataset
from nilmtk_mc.shipped.card import read_card


@pytest.fixture(scope="module")
def house():
    return simulate_house(2)


def test_only_recordings_whose_terms_allow_it_are_read(tmp_path, house):
    day = house[:1440]
    write_dataset({1: day, 2: day}, tmp_path / "ukdale.h5")
    day[["mains", "fridge"]].to_csv(tmp_path / "refit_house7_a.csv")
    house[["mains", "kettle"]].to_csv(tmp_path / "refit_house7_b.csv")
    for name in "ukdale_house2_60s", "redd_house1", "ampds2_house1":
        day.to_csv(tmp_path / f"{name}.csv")
    sources = [
        "tracebase_kettle_2011.11.28",
        "tracebase_kettle_2011.11.29",
        "ukdale_house2",
        "redd_1",
    ]
    plugs = pd.concat(
        {(own, "kettle"): day["kettle"] for own in sources}, names=["source", "column"]
    )
    plugs.rename("watts").to_csv(tmp_path / "plugs.csv")
    [plug, joined, converted] = read_folder(tmp_path)
    assert [plug.home, joined.home, converted.home] == ["Tracebase", "REFIT 7", "UK-DALE 1"]
    assert joined.watts.count().to_dict() == {
        "mains": len(house),
        "kettle": len(house),
        "fridge": 1440,
    }


def test_plugs_without_a_home_become_machines_or_other_loads(house):
    twins = house[["mains", "fridge", "kettle"]].assign(freezer=house["fridge"] / 2)
    idling = house[["kettle"]] + 50
    recordings = [Recorded("a", twins), Recorded("b", idling), Recorded("c", house[["microwave"]])]
    home, *fridges, kettle, mix = material.buildings_of(recordings, ["fridge", "kettle"])
    assert list(home) == ["mains", "kettle"]
    assert [own["mains"].equals(own["fridge"]) for own in fridges] == [True, True]
    np.testing.assert_allclose(kettle["kettle"], house["kettle"], atol=0.01)
    assert mix.max().to_dict() == {"mains": house["microwave"].max(), "fridge": 0, "kettle": 0}


def test_a_plug_that_has_stopped_reporting_gives_no_labels():
    index = pd.date_range("2024-01-01", periods=30 * 1440, freq="min")
    kettle = np.where(np.arange(len(index)) % 1440 == 99, 2000.0, 0)
    home = pd.DataFrame({"mains": 3000, "kettle": kettle, "microwave": kettle}, index)
    home.loc[index[1440] :, "microwave"] = 0
    counts = material.labelled(home, ["kettle", "microwave"]).count()
    assert counts.to_dict() == {"mains": len(index), "kettle": len(index), "microwave": 100}


def scores_of(ratios, **columns):
    usual = {"days": 28, "case": trials.AS_RECORDED, "appliance": "a", "ran": True, "kWh": 1.0}
    usual |= {"confidence": 0.9, "MAE": 1.0, "always-off MAE": 2.0}
    return pd.DataFrame(usual | {"home": range(len(ratios)), "true kWh": ratios} | columns)


def test_a_home_is_not_judged_by_its_own_error():
    scores = scores_of([1.1, 1 / 1.2, 1.2, 3])
    assert rules.fit_rules(scores).factor("a", 28) == 3
    assert list(rules.judged(scores)["in range"]) == [True, True, True, False]


def test_ranges_from_a_dozen_machines_hold_eight_times_in_ten():
    dozens = np.random.default_rng(0).lognormal(0, 0.3, (30, 12))
    factors = [rules.fit_rules(scores_of(ratios)).factor("a", 365) for ratios in dozens]
    assert 0.8 < np.mean(2 * norm.cdf(np.log(factors) / 0.3) - 1) < 0.9


def test_the_least_confidence_parts_useful_figures_from_useless_ones():
    scores = scores_of([1] * 4, confidence=[0.55, 0.68, 0.82, 0.9], MAE=[3, 3, 1, 1])
    assert rules.fit_rules(scores).least_confidence == 0.7


def test_training_leaves_each_home_out_and_resumes(tmp_path, monkeypatch):
    for module, name in (shipping, "LEAST_DAYS"), (trials, "WINDOWS"):
        monkeypatch.setattr(module, name, 1)
    recordings = [Recorded(f"REFIT {n}", simulate_house(1.5, seed=n)) for n in (1, 2, 3)]
    given, buildings_of = [], material.buildings_of

    def watched(recordings, appliances):
        given.append("".join(own.home[-1] for own in recordings))
        return buildings_of(recordings, appliances)

    monkeypatch.setattr(material, "buildings_of", watched)
    card = shipping.train(recordings, tmp_path, ["kettle"], {"n_jobs": 1})
    (tmp_path / "without REFIT 2" / shipping.TRIALS).unlink()
    assert shipping.train(recordings, tmp_path, ["kettle"], {"n_jobs": 1}) == card
    assert given == ["123", "23", "13", "12"]
    assert read_card(tmp_path / "model") == card
    assert "| kettle | REFIT 3 |" in as_markdown(card) and "Murray" in card.credits[0]
    truths = [row["true kWh"] for row in card.tables["Errors by home"]]
    assert truths == pytest.approx(
        [own.watts["kettle"].sum() / 6e4 for own in recordings], abs=0.06
    )
    with pytest.raises(ValueError, match="other params"):
        shipping.train(recordings, tmp_path, ["kettle"], {"seed": 1})
