"""How the rows are divided: folds, time blocks and the holdout."""
