"""The live page: runs as they go on, in a browser."""
