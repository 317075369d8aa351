"""Training, caching, running and scoring chains of sub-models."""
