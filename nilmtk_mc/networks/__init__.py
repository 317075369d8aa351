"""Keras networks. Keras itself is imported only when one is trained or run."""
