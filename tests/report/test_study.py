from configparser import ConfigParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from nilmtk.disaggregate import Mean

from nilmtk_mc import report
from nilmtk_mc.datasets import simulate_house, write_dataset
from nilmtk_mc.experiment import run_experiment, tables
from nilmtk_mc.report import study, write_report
from tests.report.pages import Page, bins, watts

ODD = "</script><!--<b>{{ 1 }}&amp;\"'"
APPLIANCES = ["fridge", "kettle", "microwave"]


def stage(path, *numbers):
    return {"datasets": {ODD: {"path": str(path), "buildings": dict.fromkeys(numbers)}}}


@pytest.fixture(scope="module")
def experiment(tmp_path_factory):
    """The second home has no kettle, and a plug on its microwave for half the time."""
    first, second = (simulate_house(4, 120, seed)[["mains", *APPLIANCES]] for seed in range(2))
    second = second.drop(columns="kettle").assign(microwave=second["microwave"][:1500])
    write_dataset([first, second, first], path := tmp_path_factory.mktemp("homes") / "homes.h5")
    methods = {name: Mean({}) for name in ["a", "b", "c", "d", ODD]}
    stages = {"train": stage(path, 3), "test": stage(path, 1, 2)}
    return {"sample_rate": 120, "appliances": APPLIANCES, "methods": methods} | stages


@pytest.fixture(scope="module")
def run(experiment):
    return run_experiment(experiment)


@pytest.fixture
def page_of(tmp_path):
    def page_of(run):
        write_report(run, tmp_path / "report.html", ODD)
        return Page(tmp_path / "report.html")

    return page_of


def test_names_stay_text_and_links_stay_in_the_page(run, page_of):
    page = page_of(run)
    assert {ODD, f"{ODD}, building 2"} < set(page.texts)
    assert "b" not in page.tags
    assert page.views[0]["groups"][0][5]["title"] == f"fridge: {ODD}"
    assert set(page.links) <= {f"#{name}" for name in page.ids}
    assert not [text for text in page.texts if "nan" in text.split()]


def test_every_method_has_a_panel_of_its_own_watts_on_one_scale(run, page_of):
    view, tested = page_of(run).views[1], run.tested[ODD, 2]
    assert list(view["start"] + bins(view["edges"])[0]) == list(tested.mains.index.asi8 // 10**9)
    for name, (mains, *panels) in zip(APPLIANCES, view["groups"], strict=True):
        shown = [(mains["measured"], tested.mains)]
        for panel, predicted in zip(panels[:5], tested.predictions.values(), strict=True):
            assert panel["scale"] == "own"
            assert (panel["measured"] is None) == (name == "kettle")
            shown.append((panel["predicted"], predicted[name]))
        if name in tested.truth:
            shown.append((panels[0]["measured"], tested.truth[name]))
        for place, series in shown:
            np.testing.assert_allclose(watts(view["traces"][place])[1], series, 0.015, 0.5)


def test_a_link_leads_to_its_fault(run, page_of):
    kettle = run.tested[ODD, 1].truth["kettle"]
    jumps = [jump for jump in page_of(run).jumps if jump[1] == APPLIANCES.index("kettle")]
    assert {jump[2] for jump in jumps} == {1, 2, 3, 4, 5}
    for text, _, _, start, end, shown_from, shown_to in jumps:
        assert shown_from < start < end < shown_to
        time = pd.Timestamp(start, unit="s", tz=kettle.index.tz)
        assert text == f"{time:%Y-%m-%d %H:%M}"
        assert kettle[time] >= 2000  # which the mean always misses


def test_bold_is_where_the_intervals_say_so(run, page_of):
    means = run.intervals.means
    shown = [*tables.overview(run.intervals), *tables.by_appliance(run.intervals)]
    cells = [cell for table in shown for _, row in table.rows for cell in row]
    page = page_of(run)
    assert page.bold == [cell.value for cell in cells if cell.bold]
    assert not means["best"][means["method"] == "a"].any()  # five methods tie
    assert {cell.interval for cell in cells} - {""} < set(page.texts)
    assert any(run.intervals.statement in text for text in page.texts)


@pytest.mark.parametrize("folds", [None, 2])
def test_sae_is_the_error_of_the_kwh_beside_it(experiment, page_of, folds):
    experiment = experiment | {"methods": {"a": Mean({})}}
    if folds:
        experiment |= {"folds": folds, "train": experiment["test"], "test": {}}
    run = run_experiment(experiment, n_jobs=1)
    rows, tested = page_of(run).rows, run.tested[ODD, 2]
    plug = tested.truth["microwave"].dropna()
    measured, predicted = plug.sum(), tested.predictions["a"]["microwave"][plug.index].sum()
    last = max(place for place, row in enumerate(rows) if row[0] == "Measured")
    (_, true_kwh), (_, kwh, sae) = rows[last : last + 2]
    expected = [measured / 30_000, predicted / 30_000, abs(predicted / measured - 1)]
    assert list(map(float, [true_kwh, kwh, sae])) == pytest.approx(expected, 0.006, 0.0006)
    assert [row for row in rows if row[0] == "microwave"][-1][1] == sae  # among its scores


def test_the_page_keeps_to_its_size(run, page_of, tmp_path, monkeypatch):
    page_of(run)
    limit = (tmp_path / "report.html").stat().st_size - 5000
    monkeypatch.setattr(study, "PAGE_BYTES", limit)
    monkeypatch.setattr(study, "LEAST_VIEW_BYTES", 0)
    assert any("steps are" in view["detail"] for view in page_of(run).views)
    assert (tmp_path / "report.html").stat().st_size <= limit + 1000  # the view's notes


def test_every_template_and_asset_is_package_data():
    folder, setup = Path(report.__file__).parent, ConfigParser()
    setup.read(Path(__file__).parents[2] / "setup.cfg")
    patterns = setup["options.package_data"]["nilmtk_mc.report"].split(", ")
    needed = {path for path in folder.rglob("*.*") if path.suffix not in (".py", ".pyc")}
    assert needed == {path for pattern in patterns for path in folder.glob(pattern)}
