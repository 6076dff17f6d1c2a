"""SearchCV: scikit-learn's search estimator on our workers."""
