import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from nilmtk_mc.user_files.bounded_yaml import MOST_LEVELS, load_yaml

LOADERS = [yaml.SafeLoader, getattr(yaml, "CSafeLoader", yaml.SafeLoader)]


def repeated(template, times):
    lines = (f"a{n + 1}: &a{n + 1} " + template.replace("*", f"*a{n}") for n in range(times))
    return "\n".join(["a0: &a0 {x: 1}", *lines])


BAD = {
    "brackets": ("[" * 100_000, "line 1: .*nest"),
    "dashes": ("- " * 100_000, "line 1: nested more than 50"),
    "deep through aliases": (repeated("[*]", 2000), "line 50: nested more than 50"),
    "aliases": (repeated("[*, *, *, *, *, *, *, *, *]", 12), r"line 7: .* every \*alias"),
    "merges": (repeated("{<<: [*, *, *, *, *, *, *, *, *]}", 12), r"every \*alias"),
    "long text": (f"a: &a {'x' * 10_000}\nb: [{'*a, ' * 200}]", r"line 2: .* every \*alias"),
    "loop": ("a: &a {b: [*a]}", r"\*a contains itself"),
    "unknown alias": ("a: *b", "undefined alias"),
    "wrong tag": ("!!bool maybe", "not YAML text"),
    "not text": (b"\x89HDF\x00", "not YAML text"),
}


@pytest.mark.parametrize("loader", LOADERS)
@pytest.mark.parametrize("case", BAD)
def test_yaml_without_bounds_is_refused_in_one_line(case, loader):
    text, problem = BAD[case]
    with pytest.raises(ValueError, match=problem) as refusal:
        load_yaml(text, loader)
    assert "\n" not in str(refusal.value)


def test_the_deepest_nesting_that_is_allowed_is_read():
    assert str(load_yaml("[" * MOST_LEVELS + "]" * MOST_LEVELS)).count("[") == MOST_LEVELS


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.recursive(st.integers(), lambda v: st.lists(v) | st.dictionaries(st.integers(), v)))
def test_ordinary_yaml_with_aliases_is_read_as_written(value):
    document = {"train": value, "test": [value, value]}
    assert load_yaml(yaml.safe_dump(document)) == document
