"""What a finished job was made from, so that it is reused only for the same data and method."""

import hashlib
import os
import pickle
import sys
from collections.abc import Mapping
from contextlib import suppress
from inspect import isfunction
from pathlib import Path
from types import CodeType
from typing import Any

import joblib
import numpy as np

from nilmtk_crf.neural import folder_of
from nilmtk_crf.support.files import PathLike
from nilmtk_crf.support.saving import MODEL_FILE
from nilmtk_mc.chaining.cache import fingerprint
from nilmtk_mc.experiment.buildings import Building
from nilmtk_mc.experiment.methods import Method


class _Unknown(Exception):
    """Code or a value that could change without our seeing it."""


def of_building(building: Building) -> list[Any]:
    mains, plugs = building.mains, building.plugs
    arrays = mains.index.asi8, mains.to_numpy(), plugs.to_numpy()
    return [str(mains.index.dtype), list(mains), list(plugs), *map(fingerprint, arrays)]


def of_method(method: Method) -> list[Any] | None:
    """Its parameters and its code, or None where they cannot be told from another's."""
    try:
        state = joblib.hash(method.model) if method.params is None else None
        return [_plain(type(method.model)), _plain(method.settings()), state]
    except _Unknown, pickle.PicklingError, TypeError, AttributeError:
        return None


def _plain(value: Any) -> Any:
    if isinstance(value, type):
        if "<locals>" in value.__qualname__:  # it may depend on its function's variables
            raise _Unknown
        packages = {base.__module__.partition(".")[0] for base in value.__mro__}
        sources = [_source(name) for name in sorted(packages - sys.stdlib_module_names)]
        # The files may have been edited since the class was imported.
        running = [_bytecode(own.__code__) for own in vars(value).values() if isfunction(own)]
        return [value.__module__, value.__qualname__, sources, running]
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, str | os.PathLike):
        return [os.fspath(value), _contents(value)]
    if isinstance(value, int | float | np.ndarray | np.generic | None):
        return value
    raise _Unknown


def _contents(path: PathLike) -> str | None:
    """A digest of the file or the saved model that a parameter names, such as first weights."""
    with suppress(OSError, RuntimeError):  # most text is no path at all
        found = folder_of(path)
        if (file := found / MODEL_FILE if found.is_dir() else found).is_file():
            with file.open("rb") as stream:
                return hashlib.file_digest(stream, "sha256").hexdigest()
    return None


def _bytecode(code: CodeType) -> list[Any]:
    constants = [
        _bytecode(own) if isinstance(own, CodeType) else repr(own)
        for own in code.co_consts
        if not isinstance(own, frozenset)  # its order differs between processes
    ]
    return [code.co_code.hex(), code.co_names, constants]


def _source(package: str) -> str:
    """A digest of a package's Python files, or of a lone module's."""
    module = sys.modules[package]
    files = [
        file for folder in getattr(module, "__path__", ()) for file in Path(folder).rglob("*.py")
    ]
    files = sorted(files) or [Path(getattr(module, "__file__", None) or "")]
    if not files[0].is_file():  # as in a notebook
        raise _Unknown
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in files)).hexdigest()
