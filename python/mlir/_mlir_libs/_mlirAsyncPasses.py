"""Importing this registers the async passes upstream. Here they always are."""
