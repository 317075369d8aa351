"""The default preset: one linear-chain CRF per appliance, with boosted trees for state scores."""

from nilmtk_crf.boosted.model import BoostedCRF

__all__ = ["BoostedCRF"]
