"""Converters of the published data sets, each from the layout of its download."""
