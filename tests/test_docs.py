import doctest
import re
import runpy
from importlib.util import find_spec
from pathlib import Path

import pytest

import nilmtk_crf
import nilmtk_mc.datasets
from nilmtk_crf import LinearChainCRFDisaggregator
from nilmtk_crf.common_params import CommonParams
from nilmtk_mc import DAE, GRU, MCNILM, Seq2Point, TreeCNN, plots
from nilmtk_mc.experiment import read_experiment, run_experiment
from nilmtk_mc.output import write_results
from nilmtk_mc.report import write_report
from nilmtk_mc.results import comparison, energy_table, tidy_results

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda p: p.name)
def test_examples_run(page, tmp_path, monkeypatch):
    if page.name in ("networks.md", "neural.md") and not find_spec("keras"):
        pytest.skip("needs the extra 'networks'")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for example in examples(page):
        exec(compile(example, page.name, "exec"), names)


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_reference_is_what_the_code_says():
    page = runpy.run_path(str(ROOT / "docs" / "make_parameters.py"))["page"]()
    assert (ROOT / "docs" / "parameters.md").read_text("utf-8") == page, (
        "run python docs/make_parameters.py"
    )


@pytest.mark.parametrize("cls", [LinearChainCRFDisaggregator, MCNILM, DAE, GRU, Seq2Point, TreeCNN])
def test_help_has_every_parameter_and_fitted_attribute(cls):
    declared = [name for group in (CommonParams, *cls.PARAMS) for name in group.model_fields]
    fitted = [name for name in dir(cls) if re.fullmatch("[a-z][a-z_]*_", name) and name != "model_"]
    assert [name for name in declared if f"    {name} = " not in cls.__doc__] == []
    assert [name for name in fitted if name not in cls.__doc__] == []


PUBLIC = {
    name: getattr(module, name)
    for module in (nilmtk_crf, nilmtk_mc, nilmtk_mc.datasets)
    for name in module.__all__
    if name not in ("GRU", "Seq2Point", "TreeCNN")  # their example is DAE's
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", PUBLIC)
def test_the_example_in_help_runs(name, tmp_path, monkeypatch):
    if name == "DAE" and not find_spec("keras"):
        pytest.skip("needs the extra 'networks'")
    monkeypatch.chdir(tmp_path)
    test = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, dict(PUBLIC), name, None, 0)
    assert test.examples
    assert not doctest.DocTestRunner().run(test).failed


@pytest.mark.filterwarnings("ignore")
def test_the_examples_that_start_from_a_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    functions = [run_experiment, read_experiment, tidy_results, comparison, energy_table]
    functions += [write_report, write_results]
    functions += [function for name, function in vars(plots).items() if name.startswith("plot_")]
    names = {function.__name__: function for function in functions}
    for function in functions:
        test = doctest.DocTestParser().get_doctest(function.__doc__, names, "help", None, 0)
        assert test.examples, function.__name__
        assert not doctest.DocTestRunner().run(test, clear_globs=False).failed
        names = test.globs
