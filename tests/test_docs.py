import re
from importlib.util import find_spec
from pathlib import Path

import pytest

from nilmtk_crf import disaggregator as crf
from nilmtk_mc import disaggregator as mc
from nilmtk_mc.networks import disaggregators as networks

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda p: p.name)
def test_examples_run(page, tmp_path, monkeypatch):
    if page.name == "networks.md" and not find_spec("keras"):
        pytest.skip("needs the extra 'networks'")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for example in examples(page):
        exec(compile(example, page.name, "exec"), names)


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_every_parameter_is_in_the_reference():
    text = (ROOT / "docs" / "parameters.md").read_text("utf-8")
    declared = crf.PARAMS | crf.PRESETS["paper"].PARAMS | mc.PARAMS | networks.PARAMS
    assert [name for name in declared if f"`{name}`" not in text] == []
