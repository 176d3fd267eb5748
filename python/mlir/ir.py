"""MLIR's core: contexts, locations, ops, regions, blocks, values, types and attributes."""

from ._mlir_libs import append_load_on_create_dialect as append_load_on_create_dialect
from ._mlir_libs import get_dialect_registry as get_dialect_registry
from ._mlir_libs import get_load_on_create_dialects as get_load_on_create_dialects
from ._mlir_libs._errors import MLIRError as MLIRError
from ._mlir_libs._mlir import globals as _globals  # noqa: F401
from ._mlir_libs._mlir import register_type_caster as register_type_caster
from ._mlir_libs._mlir import register_value_caster as register_value_caster
from ._mlir_libs._mlir.ir import *
from ._mlir_libs._mlir.ir import _GlobalDebug as _GlobalDebug
from ._mlir_libs._mlir.ir import _OperationBase as _OperationBase
from ._mlir_libs._site import Context as Context
from ._mlir_libs._tracebacks import loc_tracebacks as loc_tracebacks
