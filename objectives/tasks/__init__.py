"""What a worker is asked, and how it answers."""
