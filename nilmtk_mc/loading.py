"""Opening a saved model without knowing its class."""

from nilmtk_crf import LinearChainCRFDisaggregator
from nilmtk_crf.base import ArrayDisaggregator
from nilmtk_crf.support import saving
from nilmtk_crf.support.files import PathLike
from nilmtk_mc.disaggregator import MCNILM
from nilmtk_mc.networks.disaggregators import DAE, GRU, Seq2Point, TreeCNN

CLASSES = (LinearChainCRFDisaggregator, MCNILM, DAE, GRU, Seq2Point, TreeCNN)


def load_model(folder: PathLike) -> ArrayDisaggregator:
    """The fitted model that was saved in `folder`."""
    with saving.open_model(folder) as tree:
        for cls in CLASSES:
            if cls.saved_name() == tree["class"]:
                model = cls({})
                model.from_tree(tree)
                return model
    raise ValueError(f"{folder} holds a {tree['class']}. Open it with that class's load_model.")
