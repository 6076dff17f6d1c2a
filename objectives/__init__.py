"""From a table and a unit of work to records. No Ray, no Optuna, no printing."""
