"""Importing this registers the sparse_tensor passes upstream. Here they always are."""
