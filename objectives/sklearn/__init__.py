"""Cross-validating users' own scikit-learn estimators, with fits shared wherever the result stays the same."""
