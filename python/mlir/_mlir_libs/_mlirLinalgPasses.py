"""Importing this registers the linalg passes upstream. Here they always are."""
