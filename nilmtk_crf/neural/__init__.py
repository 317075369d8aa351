"""The neural preset: the boosted CRF, whose trees are averaged with a convolutional network."""

from nilmtk_crf.neural.model import NeuralCRF, Start
from nilmtk_crf.neural.params import PRETRAINED, SHIPPED, folder_of

__all__ = ["PRETRAINED", "SHIPPED", "NeuralCRF", "Start", "folder_of"]
