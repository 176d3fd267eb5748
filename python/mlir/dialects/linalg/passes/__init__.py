"""Importing this registers the linalg passes upstream. Here every pass is always registered."""
