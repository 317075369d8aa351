"""Plumbing that knows neither NILMTK nor any model: parameters, files, saving and threads."""
