"""What a chain's links are made of: one adapter per kind of model, and the menu of them."""

from nilmtk_mc.submodels.selection import PARAMS, Selection, loaded_params

__all__ = ["PARAMS", "Selection", "loaded_params"]
