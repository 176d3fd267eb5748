"""Importing this registers the gpu passes upstream. Here every pass is always registered."""
