"""Trees of plain values and arrays, as one checksummed file that appears whole or not at all.

The file is a zip of `tree.json` and one `.npy` per array. The zip's comment is the SHA-256 of
those members. Nothing in it is a pickle.
"""

import hashlib
import io
import json
import math
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from nilmtk_crf.support.files import PathLike, whole_file

FORMAT_VERSION = 2
MODEL_FILE = "nilmtk-mc-model.zip"
# What Python raises on a value that is missing or of the wrong kind.
_MALFORMED = (ArithmeticError, AttributeError, EOFError, LookupError, RuntimeError, TypeError)


def write_tree(path: Path, tree: Any) -> None:
    arrays: dict[str, bytes] = {}
    document = {"format_version": FORMAT_VERSION, "tree": _encode(tree, arrays)}
    members = {"tree.json": json.dumps(document, indent=1).encode(), **arrays}
    with whole_file(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content)
        archive.comment = _checksum(members)


def read_tree(path: Path) -> Any:
    content = path.read_bytes()
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            entries = archive.infolist()
            if any(entry.compress_type != zipfile.ZIP_STORED for entry in entries):
                raise ValueError("it has been compressed")  # and could unpack to any size
            if sum(entry.compress_size for entry in entries) > len(content):
                raise ValueError("its members overlap")
            members = {name: archive.read(name) for name in archive.namelist()}
            intact = archive.comment == _checksum(members)
        document = json.loads(members["tree.json"])
        version = int(document["format_version"])
    except (zipfile.BadZipFile, ValueError, *_MALFORMED) as error:
        raise ValueError(f"{path} is cut off or damaged: {error}") from error
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{path} has format version {version}, and this release reads up to version "
            f"{FORMAT_VERSION}. Upgrade nilmtk-mc."
        )
    if not intact:
        raise ValueError(f"{path} is damaged or was edited: its checksum does not match.")
    with making_sense_of(path):
        return _decode(document["tree"], members)


@contextmanager
def making_sense_of(path: Path) -> Iterator[None]:
    """Whatever is wrong with a file's tree becomes a ValueError that names the file.

    A right checksum only shows that the file is as its writer left it.
    """
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path} cannot be loaded: {error}") from error
    except (*_MALFORMED, MemoryError) as error:
        raise ValueError(f"{path} is malformed ({type(error).__name__}: {error})") from error


def read_model(folder: PathLike) -> dict[str, Any]:
    path = Path(folder).expanduser() / MODEL_FILE
    if not path.is_file():
        raise FileNotFoundError(f"There is no saved model in {folder}: {MODEL_FILE} is missing.")
    tree = read_tree(path)
    with making_sense_of(path):
        if not (isinstance(tree["class"], str) and len(set(tree["appliances"])) > 0):
            raise ValueError("it names no class or no appliance.")
        if not 0 < tree["sample_period"] < math.inf:
            raise ValueError(f"its sample period is {tree['sample_period']}.")
    return tree


@contextmanager
def open_model(folder: PathLike) -> Iterator[dict[str, Any]]:
    """The tree of a saved model, for a block that restores it and whose errors name the file."""
    tree = read_model(folder)
    with making_sense_of(Path(folder).expanduser() / MODEL_FILE):
        yield tree


def check_array(value: Any, what: str, shape: tuple[int | None, ...], *dtypes: type) -> None:
    """Refuse a stored array of another shape (None is any size) or type, or that is not finite.

    Compiled loops check no bounds, so a wrong array would crash the process.
    """
    if not (isinstance(value, np.ndarray) and value.dtype in dtypes):
        raise ValueError(f"{what} must be an array of {np.dtype(dtypes[0])}.")
    sizes = zip(shape, value.shape, strict=False)
    if value.ndim != len(shape) or any(wanted not in (None, size) for wanted, size in sizes):
        raise ValueError(f"{what} must have the shape {shape}, not {value.shape}.")
    if not np.isfinite(value).all():
        raise ValueError(f"{what} must be finite.")


def write_model(folder: PathLike, tree: dict[str, Any]) -> None:
    write_tree(Path(folder).expanduser() / MODEL_FILE, tree)


def digest(tree: Any) -> str:
    """A name for a tree that changes whenever its content does."""
    arrays: dict[str, bytes] = {}
    text = json.dumps(_encode(tree, arrays)).encode()
    return _checksum({"tree.json": text, **arrays}).decode()


def _checksum(members: Mapping[str, bytes]) -> bytes:
    checksum = hashlib.sha256()
    for name, content in members.items():
        checksum.update(f"{name}:{len(content)}:".encode())
        checksum.update(content)
    return checksum.hexdigest().encode()


def _encode(value: Any, arrays: dict[str, bytes]) -> Any:
    # JSON has neither tuples nor keys other than strings, and appliance names need both.
    if isinstance(value, np.ndarray):
        name, buffer = f"{len(arrays)}.npy", io.BytesIO()
        np.save(buffer, value, allow_pickle=False)
        arrays[name] = buffer.getvalue()
        return {"array": name}
    if isinstance(value, Mapping):
        return {"dict": [[_encode(k, arrays), _encode(v, arrays)] for k, v in value.items()]}
    if isinstance(value, tuple):
        return {"tuple": [_encode(item, arrays) for item in value]}
    if isinstance(value, list):
        return [_encode(item, arrays) for item in value]
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    raise ValueError(f"Cannot save {value!r}: it is not a string, number, list, tuple or dict.")


def _decode(value: Any, members: Mapping[str, bytes]) -> Any:
    match value:
        case {"array": name}:
            return np.load(io.BytesIO(members[name]), allow_pickle=False)
        case {"dict": pairs}:
            return {_decode(k, members): _decode(v, members) for k, v in pairs}
        case {"tuple": items}:
            return tuple(_decode(item, members) for item in items)
        case list():
            return [_decode(item, members) for item in value]
    return value
