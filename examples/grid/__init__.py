"""Grid, a small language of matrices, and its compiler. docs/writing-a-compiler.md explains it."""
