"""A run from start to end: options, set-up, the search loop and the finish."""
