"""The frame of every report: a template that extends `page.html` becomes one file."""

from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from nilmtk_crf.support.files import PathLike, whole_file

PACKAGE = "nilmtk_mc.report"


def render(template: str, title: str, **content: Any) -> bytes:
    """The page, in which every value of `content` is escaped."""
    page = _templates.get_template(template).render(title=title, **content)
    return page.encode(errors="replace")  # a title may be a file name that is not Unicode


def write_page(page: bytes, path: PathLike) -> None:
    with whole_file(path) as scratch:
        scratch.write_bytes(page)


def _asset(name: str) -> Markup:
    """One of our style sheets or scripts, to stand in the page as it is."""
    return Markup((files(PACKAGE) / "assets" / name).read_text(encoding="utf-8"))


_templates = Environment(
    loader=PackageLoader(PACKAGE),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals["asset"] = _asset
