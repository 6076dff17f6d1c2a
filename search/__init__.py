"""Hyperparameter search on Ray Tune."""

from search.version import VERSION as __version__

__all__ = ["__version__"]
