"""The Python interface: `search.run`, `search.load` and what they return."""
