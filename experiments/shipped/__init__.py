"""Training the model that comes with the package, and measuring it for its card."""
