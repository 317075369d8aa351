"""Converters to NILMTK's HDF5 format, and a simulated house."""

from nilmtk_mc.datasets.frames import write_dataset
from nilmtk_mc.datasets.meter_csv import convert_csv, read_meter_csv
from nilmtk_mc.datasets.simulate import simulate_house

__all__ = ["convert_csv", "read_meter_csv", "simulate_house", "write_dataset"]
