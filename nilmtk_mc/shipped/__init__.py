"""The model that comes with the package, its card, and the homes that it has seen."""
