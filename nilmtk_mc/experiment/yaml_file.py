"""An experiment dict written as YAML."""

import re
from pathlib import Path
from typing import Any

import yaml

from nilmtk_crf.support.files import PathLike
from nilmtk_mc.experiment import schema
from nilmtk_mc.user_files.bounded_yaml import load_yaml
from nilmtk_mc.user_files.errors import about

FOLDER_PARAMS = ("save_model_path", "pretrained_model_path", "cache_dir", "start_from")
SHIPPED_START = ("start_from", "pretrained")  # which names no folder


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        # YAML would keep only the last, and so drop a method or a building in silence.
        seen = set()
        for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
            if isinstance(key, yaml.ScalarNode) and key.value in seen:
                raise yaml.MarkedYAMLError(None, None, f"{key.value!r} is repeated", key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


# YAML 1.1 takes 1e-3 for text.
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?\d+(\.\d*)?[eE][-+]?\d+$"), list("-+0123456789")
)


def parse_yaml(text: str | bytes) -> Any:
    return load_yaml(text, _Loader)


def read_experiment(path: PathLike) -> dict[str, Any]:
    """The experiment dict of a YAML file, for `run_experiment`. Paths are relative to the file.

    >>> run = run_experiment(read_experiment("experiment.yaml"))  # doctest: +SKIP
    """
    path = Path(path)
    with about(path):
        experiment = schema.checked(parse_yaml(path.read_bytes()))
    source = {stage: experiment[stage] for stage in ("train", "test")}
    for stage in source.values():
        for dataset in stage["datasets"].values():
            dataset["path"] = _beside(path, dataset["path"])
    for label, params in experiment["methods"].items():
        if isinstance(params, dict):
            signals = {"signal_source": source} if params.get("extra_signals") else {}
            experiment["methods"][label] = signals | _with_folders_beside(path, params)
    return experiment


def _with_folders_beside(file: Path, value: Any, key: str = "grid") -> Any:
    """A method's parameters, which may hold a grid of lists of more."""
    if key == "grid" and isinstance(value, dict):
        return {name: _with_folders_beside(file, own, str(name)) for name, own in value.items()}
    if isinstance(value, list):
        return [_with_folders_beside(file, own, key) for own in value]
    if key.replace("-", "_") in FOLDER_PARAMS and value and (key, value) != SHIPPED_START:
        return _beside(file, value)
    return value


def _beside(file: Path, path: Any) -> str:
    return str(file.parent / Path(str(path)).expanduser())
