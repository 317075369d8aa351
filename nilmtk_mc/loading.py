"""Opening a saved model without knowing its class."""

from nilmtk_crf.base import ArrayDisaggregator
from nilmtk_crf.support import saving
from nilmtk_crf.support.files import PathLike
from nilmtk_mc.disaggregator import MCNILM
from nilmtk_mc.submodels.selection import BUILT_IN

CLASSES: list[type[ArrayDisaggregator]] = [
    MCNILM,
    *(cls for _, cls in BUILT_IN.values() if issubclass(cls, ArrayDisaggregator)),
]


def load_model(folder: PathLike) -> ArrayDisaggregator:
    """The fitted model that was saved in `folder`.

    It may be of any of our classes. Chains of someone else's sub-model need that class, so load
    them with `MCNILM({"sub_model": ..., "pretrained_model_path": folder})`.

    >>> from nilmtk_mc.datasets import simulate_house
    >>> house = simulate_house(days=1)
    >>> model = MCNILM({"sub_model": "co", "save_model_path": "saved"})
    >>> model.partial_fit([house[["mains"]]], [("fridge", [house[["fridge"]]])])
    >>> load_model("saved").appliances_
    ['fridge']
    """
    with saving.open_model(folder) as tree:
        for cls in CLASSES:
            if cls.saved_name() == tree["class"]:
                model = cls({})
                model.from_tree(tree)
                return model
    raise ValueError(f"{folder} holds a {tree['class']}. Open it with that class's load_model.")
