"""Rewrite patterns, written in Python or in PDL, and the drivers that apply them."""

from ._mlir_libs._mlir.rewrite import *
