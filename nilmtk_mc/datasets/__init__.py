"""Converters to NILMTK's HDF5 format, and a simulated house."""

from nilmtk_mc.datasets.exports import convert_csv, read_meter_csv
from nilmtk_mc.datasets.from_tables import write_dataset
from nilmtk_mc.datasets.published.ampds import convert_ampds2
from nilmtk_mc.datasets.published.channels import convert_redd, convert_ukdale
from nilmtk_mc.datasets.published.dataport import convert_dataport
from nilmtk_mc.datasets.published.refit import convert_refit
from nilmtk_mc.datasets.simulate import simulate_house

__all__ = [
    "convert_ampds2",
    "convert_csv",
    "convert_dataport",
    "convert_redd",
    "convert_refit",
    "convert_ukdale",
    "read_meter_csv",
    "simulate_house",
    "write_dataset",
]
