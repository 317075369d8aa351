"""Faults of plugs and meters, found by comparing each plug with its building's mains."""

from nilmtk_crf.plugs.mending import mend_plugs
from nilmtk_crf.plugs.units import check_mains_in_watts

__all__ = ["check_mains_in_watts", "mend_plugs"]
