"""A user's own meter export, from a CSV file to watts.

layout, table and times turn text into numbers and instants. sensors gives each column, or each
sensor of a long file, its readings; titles says what it measures, and roles which of them are
mains and appliances. power, with counters and intervals, makes watts of them. reader joins these.
"""

from nilmtk_mc.datasets.exports.reader import convert_csv, read_meter_csv

__all__ = ["convert_csv", "read_meter_csv"]
