from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import pytest

import nilmtk_mc
import nilmtk_mc_cli
from experiments.shipped.card import with_card
from experiments.shipped.terms import CREDITS, RESERVED
from nilmtk_crf.neural import SHIPPED
from nilmtk_mc.datasets import simulate_house, write_dataset
from nilmtk_mc.experiment import run_experiment
from nilmtk_mc.shipped.card import card_of


@pytest.fixture(scope="module")
def model():
    return nilmtk_mc.pretrained()


@pytest.fixture(scope="module")
def house():
    return simulate_house(3)


def test_it_is_small_and_learned_only_from_what_it_may(model):
    assert sum(file.stat().st_size for file in SHIPPED.iterdir()) < 5e6
    assert model.params["adapt"] and model.sample_period_ == 60
    data_sets = {home.split()[0] for home in model.trained_on_}
    assert data_sets and set(RESERVED).isdisjoint(model.trained_on_)
    assert set(card_of(model, SHIPPED).credits) == {CREDITS[name] for name in data_sets}


def test_the_manual_has_its_card(model):
    card = card_of(model, SHIPPED)
    assert all(card.rules.factor(name, 28) > 1 for name in model.appliances_)
    page = (Path(__file__).parents[2] / "docs" / "shipped-model.md").read_text("utf-8")
    assert page == with_card(page, card)


@pytest.mark.parametrize(
    "method",
    [
        {"model": "pretrained"},
        {"model": "crf", "preset": "neural", "start_from": "pretrained"},
        {"model": "mcnilm", "sub_model_params": {"preset": "neural", "start_from": "pretrained"}},
    ],
)
def test_neither_it_nor_its_heirs_are_scored_on_its_homes(method, house, tmp_path):
    write_dataset([house[:99], house[:99]], path := tmp_path / "ukdale.h5")
    train, test = ({"datasets": {"d": {"path": path, "buildings": {n: {}}}}} for n in (2, 1))
    experiment = {"sample_rate": 60, "appliances": ["kettle"], "train": train, "test": test}
    with pytest.raises(ValueError, match="already learned from UK-DALE 1"):
        run_experiment(experiment | {"methods": {"ours": method}})


@pytest.mark.skipif(not find_spec("keras"), reason="needs the extra 'networks'")
def test_one_plug_tunes_it_and_the_other_appliances_stay(model, house, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    house[["mains", "kettle"]].to_csv("meter.csv")
    monkeypatch.setattr("nilmtk_crf.neural.training.STEPS", (30, 30))
    assert nilmtk_mc_cli.main(["train", "meter.csv", "tuned", "--start-from", "pretrained"]) == 0
    assert nilmtk_mc_cli.main(["breakdown", "meter.csv", "--model", "tuned"]) == 0
    totals = pd.read_csv("meter-breakdown/totals.csv", index_col="part")
    assert set(totals["result"].dropna().index) == set(model.appliances_)
    low, high = totals.loc["kettle", ["kWh low", "kWh high"]]
    assert low < house["kettle"].sum() / 60_000 < high
