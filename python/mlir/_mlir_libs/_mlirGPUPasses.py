"""Importing this registers the gpu passes upstream. Here they always are."""
