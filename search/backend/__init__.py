"""Where units run: local processes, or Ray Tune trials."""
