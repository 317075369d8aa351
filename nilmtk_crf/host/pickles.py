"""Checking the pickles of an HDF5 file before PyTables runs them.

PyTables unpickles every attribute that is a string of bytes ending in a full stop, as soon as it
touches the node, and every row of an array of objects. NILMTK and pandas keep their metadata in
such attributes, so they cannot be switched off. h5py unpickles nothing, and reads them first.
"""

import io
import pickle
import re
from collections.abc import Iterator
from typing import IO, Any

import h5py
import numpy as np

_OFFSETS = "Nano|Micro|Milli|Second|Minute|Hour|Day"
# What NILMTK files hold beside numbers, text, lists and dicts, under Python 2's names and 3's.
PLAIN_NAMES = re.compile(
    rf"""(__builtin__|builtins)\.(object|list|tuple|dict|set|frozenset|bytes|complex|getattr)
    | copy_?reg\._reconstructor | _codecs\.encode | collections\.OrderedDict
    | datetime\.(date|time|datetime|timedelta|timezone|tzinfo)
    | numpy\.(dtype|ndarray) | numpy\._?core\.multiarray\.(scalar|_reconstruct)
    | pytz\.(_p|_UTC|FixedOffset) | zoneinfo\.ZoneInfo
    | dateutil\.(tz(\.tz|\._tzfile)?|zoneinfo)\.(tzutc|tzoffset|tzfile|_ttinfo|_unpickle)
    | pandas\.(tseries|_libs\.tslibs)\.offsets\.({_OFFSETS})
    | pandas\.(_libs\.)?tslib(s\.(timestamps|timedeltas))?\.
        (Timestamp|Timedelta|_unpickle_timestamp|_timedelta_unpickle)
    | pandas\.(core\.base|(core\.)?indexes\.frozen)\.FrozenList""",
    re.VERBOSE,
)
# PyTables writes protocol 0, in which no unpickler can disagree with ours on where a name stands.
_PROTOCOL_0 = re.compile(rb"(?:[(02NRabdlst]|[FILSV].*\n|[gp]\d{1,7}\n|c.*\n.*\n)*+\.")
_OBJECT_FLAGS = 0b100111  # of a numpy dtype whose bytes would be taken for pointers


def check_pickles(stream: IO[bytes]) -> None:
    """Raise UnpicklingError unless all that PyTables would unpickle in a file is plain data.

    It takes a stream, since HDF5 would object to the locks on a file that PyTables has open.
    """
    with h5py.File(stream, "r") as file:
        for name, node in _nodes(file):
            try:
                _check_node(node)
            except pickle.UnpicklingError as error:
                raise pickle.UnpicklingError(f"{name!r} holds {error}") from None


def _nodes(file: h5py.File) -> Iterator[tuple[str, Any]]:
    """Every group and array, hidden or not, and None for a link that leads out of the file."""
    links: list[tuple[bytes, int]] = []
    file.id.links.visit(lambda name, link: links.append((name, link.type)), info=True)
    for name, kind in [(b"/", h5py.h5l.TYPE_HARD), *links]:
        if kind != h5py.h5l.TYPE_SOFT:  # its target is checked where it stands
            node = h5py.h5o.open(file.id, name) if kind == h5py.h5l.TYPE_HARD else None
            yield name.decode(errors="replace"), node


def _check_node(node: Any) -> None:
    if node is None:
        raise pickle.UnpicklingError("a link to another file")
    if isinstance(node, h5py.h5d.DatasetID) and (
        node.get_type().get_class() == h5py.h5t.VLEN or h5py.h5a.exists(node, b"PSEUDOATOM")
    ):
        raise pickle.UnpicklingError("an array of Python objects")
    for index in range(h5py.h5a.get_num_attrs(node)):
        attribute = h5py.h5a.open(node, index=index)
        text = _bytes_of(attribute)
        if text and attribute.name == b"FILTERS":  # PyTables would rewrite it before running it
            raise pickle.UnpicklingError("the pickled filters of PyTables 1")
        # Without a line break or the opcode STACK_GLOBAL, a text can name nothing to call.
        if text.endswith(b".") and (b"\n" in text or pickle.STACK_GLOBAL in text):
            _check_pickle(text)


def _bytes_of(attribute: Any) -> bytes:
    """An attribute's value, if PyTables would read it as one string of bytes."""
    kind = attribute.get_type()
    is_bytes = kind.get_class() == h5py.h5t.STRING and kind.get_cset() != h5py.h5t.CSET_UTF8
    if not is_bytes or attribute.shape != ():
        return b""
    value = np.zeros((), attribute.dtype)
    # A conversion to another type of string would stop at the first zero byte.
    attribute.read(value, mtype=None if kind.is_variable_str() else kind)
    return value.item()


def _check_pickle(text: bytes) -> None:
    if not _PROTOCOL_0.fullmatch(text):
        raise pickle.UnpicklingError("a pickle of a kind that PyTables does not write")
    try:
        _Rehearsal(io.BytesIO(text), encoding="latin1").load()
    except pickle.UnpicklingError:
        raise
    except Exception as error:  # the real unpickler might get further than this one
        raise pickle.UnpicklingError("a malformed pickle") from error


class _Rehearsal(pickle.Unpickler):
    """Goes through a pickle with stand-ins, and so imports and calls nothing."""

    def find_class(self, module: str, name: str) -> _Name:
        if not PLAIN_NAMES.fullmatch(f"{module}.{name}"):
            raise pickle.UnpicklingError(f"a pickle of {f'{module}.{name}'!r:.80}")
        return _Name(name)


class _Name:
    """Stands in for a class or function. A few are plain only in their usual use."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __call__(self, *arguments: Any) -> Any:
        names = [item.name if isinstance(item, _Name) else item for item in arguments]
        match self.name, names:
            case "getattr", ["ZoneInfo", "_unpickle"] if isinstance(arguments[0], _Name):
                return _Name("ZoneInfo")
            case "dtype", [str(code), *_] if re.fullmatch(r"[biufcmMSU]\d+", code):
                return _Dtype()
            case "_reconstructor", [kind, *_] if kind not in ("dtype", "ndarray"):
                return _Value()
            case name, _ if name not in ("getattr", "dtype", "ndarray", "_reconstructor"):
                return _Value()
        raise pickle.UnpicklingError(f"a pickle that misuses {self.name}")

    def __setstate__(self, state: Any) -> None:
        raise pickle.UnpicklingError(f"a pickle that alters {self.name}")


class _Value(list):
    """Stands in for an object, and drops whatever is put into it."""

    __hash__ = object.__hash__  # type: ignore[assignment]

    def __setitem__(self, key: Any, value: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        pass


class _Dtype:
    def __setstate__(self, state: Any) -> None:
        if state[2:5] != (None, None, None) or state[7] & _OBJECT_FLAGS:
            raise pickle.UnpicklingError("a pickle of an array of Python objects")
