"""The neural preset's settings, besides those of its trees."""

from pathlib import Path

from pydantic import PositiveInt

from nilmtk_crf.boosted.params import BoostedParams
from nilmtk_crf.support.files import PathLike
from nilmtk_crf.support.params import Folder, Params

SHIPPED = Path(__file__).parent / "shipped"
PRETRAINED = "pretrained"  # stands for that folder in commands and parameters


class NetworkParams(Params):
    n_steps: PositiveInt | None = None
    """How many batches of composite homes the network trains on. By default from 2,000 for a
    fortnight of recordings to 4,000 for seven months or more."""
    start_from: Folder | None = None
    """The folder of a saved neural model whose network to begin with, or `"pretrained"` for the
    shipped one. The fitted model also keeps that model's other appliances."""


class NeuralParams(NetworkParams, BoostedParams):
    pass


def folder_of(name: PathLike) -> Path:
    """The folder of a saved model, given as a path or as "pretrained"."""
    return SHIPPED if name == PRETRAINED else Path(name).expanduser()
