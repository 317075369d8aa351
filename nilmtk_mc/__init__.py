"""Multi-chain energy disaggregation for NILMTK."""

from nilmtk_mc.disaggregator import MCNILM
from nilmtk_mc.loading import load_model
from nilmtk_mc.networks.disaggregators import DAE, GRU, Seq2Point, TreeCNN
from nilmtk_mc.shipped.model import pretrained

__all__ = ["DAE", "GRU", "MCNILM", "Seq2Point", "TreeCNN", "load_model", "pretrained"]
