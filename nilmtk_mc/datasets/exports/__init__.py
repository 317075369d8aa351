"""A user's own meter export, from a CSV file to watts.

`reader` takes a file through these steps:

1. `layout`, `table` and `times` turn text into numbers and instants.
2. `sensors` gives each column, or each sensor of a long file, its readings.
3. `titles` reads what a sensor measures, and `roles` chooses mains and appliances.
4. `sensor_units` settles what a title leaves open, and `power` makes watts over intervals.
5. `columns` puts them on one index, and says what each became.
"""

from nilmtk_mc.datasets.exports.reader import convert_csv, read_meter_csv

__all__ = ["convert_csv", "read_meter_csv"]
