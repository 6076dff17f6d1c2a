"""Where units run: local processes, or Ray Tune trials. The only package that imports Ray."""
