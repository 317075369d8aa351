"""What a chain's links are made of: one adapter per kind of model, and the choice among them."""

from nilmtk_mc.submodels.selection import BUILT_IN, Selection, SubModelParams, loaded_params

__all__ = ["BUILT_IN", "Selection", "SubModelParams", "loaded_params"]
