"""Reading tables, deciding what their columns mean, and splitting their rows."""
