"""What the columns mean: their roles, the target, and the checks on them."""
