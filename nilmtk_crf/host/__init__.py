"""All that knows NILMTK's conventions: frames, training sets, extra signals and metrics."""

from importlib.util import find_spec

if find_spec("nilmtk") is None:
    raise ImportError(
        "NILMTK is not installed. Install it from https://github.com/nilmtk/nilmtk, or take the "
        "build on PyPI, as the quick start in nilmtk-mc's README does."
    )
