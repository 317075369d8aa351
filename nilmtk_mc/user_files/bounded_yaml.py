"""Reading YAML in bounded time and memory, however it is nested and whatever its aliases repeat."""

from dataclasses import dataclass
from typing import Any

import yaml

MOST_LEVELS = 50
MOST_CHARACTERS = 1_000_000

_FastLoader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


@dataclass
class _Extent:
    """Of a value, with its aliases written out."""

    characters: int = 1
    levels: int = 0


def load_yaml(text: str | bytes, loader: type[yaml.SafeLoader] = _FastLoader) -> Any:
    """The value of a YAML text. Whatever is wrong with it is a ValueError of one line."""
    try:
        _check_extent(text, loader)
        return yaml.load(text, loader)
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise ValueError(f"{line}{error.problem}") from None
    except (yaml.YAMLError, KeyError, AttributeError) as error:  # the last two: `!!bool maybe`
        raise ValueError(f"not YAML text: {' '.join(str(error).split())}") from None


def _check_extent(text: str | bytes, loader: type[yaml.SafeLoader]) -> None:
    """Goes by the parser's events, since building the values would already recurse."""
    anchors: dict[str | None, _Extent] = {}
    unclosed = [_Extent()]
    for event in yaml.parse(text, loader):
        if isinstance(event, yaml.CollectionStartEvent):
            anchors[event.anchor] = _Extent(levels=1)
            unclosed.append(anchors[event.anchor])
            value = _Extent(characters=0)
        elif isinstance(event, yaml.CollectionEndEvent):
            value = unclosed.pop()
        elif isinstance(event, yaml.ScalarEvent):
            value = anchors[event.anchor] = _Extent(len(event.value) + 1)
        elif isinstance(event, yaml.AliasEvent):
            value = anchors.get(event.anchor, _Extent())
            if any(value is parent for parent in unclosed):
                _refuse(event, f"*{event.anchor} contains itself")
        else:
            continue
        parent = unclosed[-1]
        parent.characters += value.characters
        parent.levels = max(parent.levels, value.levels + 1)
        if len(unclosed) - 1 + value.levels > MOST_LEVELS:
            _refuse(event, f"nested more than {MOST_LEVELS} levels deep")
        if parent.characters > MOST_CHARACTERS:
            _refuse(event, f"over {MOST_CHARACTERS:,} characters, with every *alias written out")


def _refuse(event: Any, problem: str) -> None:
    raise ValueError(f"line {event.start_mark.line + 1}: {problem}")
