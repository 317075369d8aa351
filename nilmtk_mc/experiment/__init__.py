"""Experiment dicts: reading them from YAML, checking them, and running them."""

from nilmtk_mc.experiment.runner import run_experiment
from nilmtk_mc.experiment.yaml_file import read_experiment

__all__ = ["read_experiment", "run_experiment"]
