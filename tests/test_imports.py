import ast
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parents[1]
FILES = [file for name in ("nilmtk_crf", "nilmtk_mc") for file in (ROOT / name).rglob("*.py")]


def exists(name):
    path = ROOT.joinpath(*name.split("."))
    return path.is_dir() or path.with_suffix(".py").is_file()


def imported_by(file):
    """Our modules that a file imports, inside its functions too."""
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from filter(exists, (alias.name for alias in node.names))
        elif isinstance(node, ast.ImportFrom) and exists(node.module):
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if exists(name) else node.module for name in names)


def imports_among_siblings():
    """Each import, as one between the two entries of the folder in which their paths part."""
    graph = defaultdict(set)
    for file in FILES:
        own = file.relative_to(ROOT).with_suffix("").parts
        for name in imported_by(file):
            other = (*name.split("."), "__init__")
            fork = next(i for i, (a, b) in enumerate(zip(own, other, strict=False), 1) if a != b)
            graph[".".join(own[:fork])].add(".".join(other[:fork]))
    return graph


def test_imports_between_folders_run_one_way():
    order = list(TopologicalSorter(imports_among_siblings()).static_order())  # raises on a cycle
    assert order.index("nilmtk_crf") < order.index("nilmtk_mc")


def test_the_plumbing_needs_no_other_part():
    assert not imports_among_siblings()["nilmtk_crf.support"]
