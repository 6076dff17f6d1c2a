"""Using a run's models: choosing one, exporting it and predicting with it."""
