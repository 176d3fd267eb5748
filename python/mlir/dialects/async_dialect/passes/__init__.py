"""Importing this registers the async passes upstream. Here every pass is always registered."""
