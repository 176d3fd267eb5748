"""The native part of `mlir.execution_engine`."""

from ._mlir.execution_engine import ExecutionEngine as ExecutionEngine
