"""The model that comes with the package, its card, and the homes that it has seen."""

from nilmtk_mc.shipped.model import pretrained

__all__ = ["pretrained"]
