"""A run as a Ray job: sent from the user's machine, made on the cluster's head, and brought back."""
