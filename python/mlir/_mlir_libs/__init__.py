"""The native library, and where to find what ships with it."""
