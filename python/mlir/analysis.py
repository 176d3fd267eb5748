"""MLIR's analyses: dominance, liveness, effects, aliasing, slices, calls and data flow.

An analysis follows edits to the IR: it works its answers out again when it next needs them.
"""

from ._mlir_libs._mlir.analysis import *
