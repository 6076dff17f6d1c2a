"""Workers that are Ray Tune trials. The only package that imports Ray."""
