"""Saying where a user's mistake is."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def about(where: object) -> Iterator[None]:
    """Put a file, a building or a method before whatever turns out to be wrong with it."""
    try:
        yield
    except UnicodeDecodeError:
        raise ValueError(f"{where} is not UTF-8 text; save it as CSV in UTF-8") from None
    except (ValueError, EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ValueError(f"{where}: {str(error).strip()}") from error
