"""A run's folder, and what can be worked out from it without a new fit."""
