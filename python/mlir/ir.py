"""MLIR's core: contexts, locations, ops, regions, blocks, values, types and attributes."""

from ._mlir_libs import append_load_on_create_dialect as append_load_on_create_dialect
from ._mlir_libs import get_dialect_registry as get_dialect_registry
from ._mlir_libs import get_load_on_create_dialects as get_load_on_create_dialects
from ._mlir_libs._errors import MLIRError as MLIRError
from ._mlir_libs._mlir import globals as _globals  # noqa: F401
from ._mlir_libs._mlir import register_type_caster as register_type_caster
from ._mlir_libs._mlir import register_value_caster as register_value_caster
from ._mlir_libs._mlir.ir import *
from ._mlir_libs._mlir.ir import AttrBuilder as AttrBuilder
from ._mlir_libs._mlir.ir import _GlobalDebug as _GlobalDebug
from ._mlir_libs._mlir.ir import _OperationBase as _OperationBase
from ._mlir_libs._site import Context as Context
from ._mlir_libs._tracebacks import loc_tracebacks as loc_tracebacks
from ._reexports import reexport as _reexport

# The stock attribute builders, which programs call as `builder(value, context)`.
_affineMapArrayAttr = AttrBuilder.get("AffineMapArrayAttr")
_affineMapAttr = AttrBuilder.get("AffineMapAttr")
_arrayAttr = AttrBuilder.get("ArrayAttr")
_boolArrayAttr = AttrBuilder.get("BoolArrayAttr")
_boolAttr = AttrBuilder.get("BoolAttr")
_denseBoolArrayAttr = AttrBuilder.get("DenseBoolArrayAttr")
_denseF32ArrayAttr = AttrBuilder.get("DenseF32ArrayAttr")
_denseF64ArrayAttr = AttrBuilder.get("DenseF64ArrayAttr")
_denseI16ArrayAttr = AttrBuilder.get("DenseI16ArrayAttr")
_denseI32ArrayAttr = AttrBuilder.get("DenseI32ArrayAttr")
_denseI64ArrayAttr = AttrBuilder.get("DenseI64ArrayAttr")
_denseI8ArrayAttr = AttrBuilder.get("DenseI8ArrayAttr")
_dictArrayAttr = AttrBuilder.get("DictArrayAttr")
_dictAttr = AttrBuilder.get("DictionaryAttr")
_f32ArrayAttr = AttrBuilder.get("F32ArrayAttr")
_f32Attr = AttrBuilder.get("F32Attr")
_f64ArrayAttr = AttrBuilder.get("F64ArrayAttr")
_f64Attr = AttrBuilder.get("F64Attr")
_f64ElementsAttr = AttrBuilder.get("F64ElementsAttr")
_flatSymbolRefArrayAttr = AttrBuilder.get("FlatSymbolRefArrayAttr")
_flatSymbolRefAttr = AttrBuilder.get("FlatSymbolRefAttr")
_i16Attr = AttrBuilder.get("I16Attr")
_i1Attr = AttrBuilder.get("I1Attr")
_i32ArrayAttr = AttrBuilder.get("I32ArrayAttr")
_i32Attr = AttrBuilder.get("I32Attr")
_i32ElementsAttr = AttrBuilder.get("I32ElementsAttr")
_i64ArrayAttr = AttrBuilder.get("I64ArrayAttr")
_i64Attr = AttrBuilder.get("I64Attr")
_i64ElementsAttr = AttrBuilder.get("I64ElementsAttr")
_i64SmallVectorArrayAttr = AttrBuilder.get("I64SmallVectorArrayAttr")
_i8Attr = AttrBuilder.get("I8Attr")
_indexAttr = AttrBuilder.get("IndexAttr")
_indexElementsAttr = AttrBuilder.get("IndexElementsAttr")
_indexListArrayAttr = AttrBuilder.get("IndexListArrayAttr")
_integerSetAttr = AttrBuilder.get("IntegerSetAttr")
_memref_type_attr = AttrBuilder.get("MemRefTypeAttr")
_si16Attr = AttrBuilder.get("SI16Attr")
_si1Attr = AttrBuilder.get("SI1Attr")
_si32Attr = AttrBuilder.get("SI32Attr")
_si64Attr = AttrBuilder.get("SI64Attr")
_si8Attr = AttrBuilder.get("SI8Attr")
_strArrayAttr = AttrBuilder.get("StrArrayAttr")
_stringAttr = AttrBuilder.get("StrAttr")
_symbolNameAttr = AttrBuilder.get("SymbolNameAttr")
_symbolRefArrayAttr = AttrBuilder.get("SymbolRefArrayAttr")
_symbolRefAttr = AttrBuilder.get("SymbolRefAttr")
_typeArrayAttr = AttrBuilder.get("TypeArrayAttr")
_typeAttr = AttrBuilder.get("TypeAttr")
_ui16Attr = AttrBuilder.get("UI16Attr")
_ui1Attr = AttrBuilder.get("UI1Attr")
_ui32Attr = AttrBuilder.get("UI32Attr")
_ui64Attr = AttrBuilder.get("UI64Attr")
_ui8Attr = AttrBuilder.get("UI8Attr")
_unitAttr = AttrBuilder.get("UnitAttr")

_reexport(globals())
