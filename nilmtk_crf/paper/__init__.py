"""The CRF of He, Liu, Jiao and Yan (2019), as published. docs/crf-paper.md describes it."""

from nilmtk_crf.paper.model import PaperCRF

__all__ = ["PaperCRF"]
