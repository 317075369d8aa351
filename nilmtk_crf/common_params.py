"""The parameters that every model takes."""

from typing import Annotated, Any

from pydantic import NonNegativeInt

from nilmtk_crf.host.signal_source import is_source
from nilmtk_crf.host.signals import LABELS, are_names
from nilmtk_crf.support.params import Folder, Params, is_whole, must_be

Cores = Annotated[int, must_be("a number of cores, or -1 for all", lambda v: is_whole(v) and v)]
Verbosity = Annotated[int, must_be("True or False", lambda v: v in (0, 1, 2))]
Signals = Annotated[Any, must_be(f"a list of different names from {[*LABELS]}", are_names, LABELS)]
Source = Annotated[
    Any, must_be("{'train': ..., 'test': ...} with the experiment's own dicts", is_source)
]


class CommonParams(Params):
    seed: NonNegativeInt = 0
    """The same seed gives the same result, whatever `n_jobs` is."""
    n_jobs: Cores | None = None
    """How many jobs run side by side, counted as in joblib: -2 leaves one core free. By default,
    what an enclosing `joblib.parallel_config` says, or else all cores."""
    verbose: Verbosity | None = None
    """Whether to draw progress bars. By default, only in terminals and notebooks. Messages go to
    `logging`."""
    save_model_path: Folder | None = None
    """A folder to save the model to after training. Also spelt `save-model-path`."""
    pretrained_model_path: Folder | None = None
    """A folder to load the model from at construction. `API` then skips training. Also spelt
    `pretrained-model-path`."""
    chunk_wise_training: bool = False
    """Whether calls of `partial_fit` add up, so that `API` may hand over the data in chunks. The
    fit then waits for the model's first use."""
    extra_signals: Signals = ()
    """What the model reads from the mains meter besides power: a list of any of `"current"`,
    `"reactive"` and `"apparent"`."""
    signal_source: Source | None = None
    """`{"train": ..., "test": ...}`, the experiment's own dicts. `API` hands over power alone, so
    the extra signals are read from the files that these name."""
