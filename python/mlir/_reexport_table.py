"""The names that upstream's modules import and so pass on. tools/compare_package.py checks them."""

_COMMON = "mlir.dialects._ods_common"
_OPDSL = "mlir.dialects.linalg.opdsl"
_LANG = f"{_OPDSL}.lang"


def _members(module: str, names: str) -> dict[str, str]:
    """Each name also with an underscore before it."""
    return {prefix + name: f"{module}:{name}" for name in names.split() for prefix in ("", "_")}


# Where each word of a row comes from: `module` or `module:attribute`. `*x` and `+x` are all that
# `import *` brings from there. A module gets the first when it is needed, and imports the second.
SOURCES = {
    **{name: name for name in ("builtins", "functools", "inspect", "operator", "sys", "threading")},
    **{name: f"mlir.dialects.{name}" for name in ("arith", "complex", "func", "linalg", "math")},
    **_members("typing", "Any Callable Dict List Mapping NewType Optional Sequence Set Tuple"),
    **_members("typing", "Union overload"),
    **_members("enum", "Enum IntEnum IntFlag auto"),
    **_members("functools", "partial wraps"),
    **_members("mlir.ir", "Attribute ArrayAttr Block BoolAttr F64Type FloatAttr IntegerAttr"),
    **_members("mlir.ir", "IntegerType OpView Operation StringAttr Value"),
    **_members("mlir.dialects.arith", "ConstantOp constant"),
    **_members(_COMMON, "MixedInt MixedValues ResultValueT ResultValueTypeTuple"),
    **_members(_COMMON, "VariadicResultValueT get_default_loc_context get_op_result_or_op_results"),
    **_members(_COMMON, "get_op_result_or_value get_op_results_or_values"),
    **_members(_COMMON, "_dispatch_dynamic_index_list _dispatch_mixed_values _get_value_list"),
    **_members(_COMMON, "_get_value_or_attribute_value"),
    "+ir": "mlir.ir",
    "*ir": "mlir.ir",
    "*lang": _LANG,
    "*named_ops": f"{_OPDSL}.ops.core_named_ops",
    "Iterable": "collections.abc:Iterable",
    "T": "mlir.extras.types",
    "Type": "mlir.ir:Type",
    "_Type": "typing:Type",
    "_array": "array:array",
    "_cextAsyncPasses": "mlir._mlir_libs._mlirAsyncPasses",
    "_cextGPUPasses": "mlir._mlir_libs._mlirGPUPasses",
    "_cextLinalgPasses": "mlir._mlir_libs._mlirLinalgPasses",
    "_cextSparseTensorPasses": "mlir._mlir_libs._mlirSparseTensorPasses",
    "_cextTransformInterpreter": "mlir._mlir_libs._mlirTransformInterpreter",
    "_get_value": f"{_COMMON}:get_op_result_or_value",
    "_get_values": f"{_COMMON}:get_op_results_or_values",
    "_ir": "mlir.ir",
    "_ods_cext": "mlir._mlir_libs._mlir",
    "_ods_equally_sized_accessor": f"{_COMMON}:equally_sized_accessor",
    "_ods_get_default_loc_context": f"{_COMMON}:get_default_loc_context",
    "_ods_ir": "mlir._mlir_libs._mlir.ir",
    "_ods_segmented_accessor": f"{_COMMON}:segmented_accessor",
    "accumulate": "itertools:accumulate",
    "annotations": "__future__:annotations",
    "contextmanager": "contextlib:contextmanager",
    "core_named_ops": f"{_OPDSL}.ops.core_named_ops",
    "ir": "mlir.ir",
    "lang": _LANG,
    "np": "numpy",
    "opdsl": _OPDSL,
    "ops": f"{_OPDSL}.ops",
    "register_attribute_builder": "mlir.ir:register_attribute_builder",
    "transform": "mlir.dialects.transform",
}

# What generated modules pass on to the modules that import everything from them.
GENERATED = ("IntEnum", "IntFlag", "auto", "builtins", "register_attribute_builder")
OPS_NAMES = """builtins _Optional _Sequence _Union _get_op_results_or_values _ods_cext _ods_ir
    _ods_equally_sized_accessor _ods_get_default_loc_context _ods_segmented_accessor"""
ENUMS_NAMES = "IntEnum IntFlag auto register_attribute_builder _ods_cext _ods_ir"

_ONE_VALUE = "_get_op_result_or_value"
_VALUES = f"{_ONE_VALUE} _get_op_results_or_values"
_FUNCTION = "ARGUMENT_ATTRIBUTE_NAME RESULT_ATTRIBUTE_NAME"
_EXTENSION = "+ir Optional Union overload transform"

# For each module, what `import *` brings besides what it defines or has generated; then, after a
# bar, its other attributes. A word that SOURCES lacks is one that the module binds itself,
# and `all` stands for every such name.
ROWS = {
    "ir": "all Iterable annotations contextmanager np",
    "extras.meta": "InsertionPoint Type get_op_result_or_op_results inspect wraps",
    "extras.types": """Attribute BF16Type ComplexType F16Type F32Type F64Type Float4E2M1FNType
        Float6E2M3FNType Float6E3M2FNType Float8E3M4Type Float8E4M3B11FNUZType Float8E4M3FNType
        Float8E4M3Type Float8E5M2Type Float8E8M0FNUType FloatTF32Type FunctionType IndexType
        IntegerType List MemRefType NoneType OpaqueType Optional RankedTensorType StridedLayoutAttr
        StringAttr TupleType Type UnrankedMemRefType UnrankedTensorType VectorType partial""",
    "dialects._ods_common": """get_default_loc_context get_op_result_or_value
        | _List _Optional _Sequence _Tuple _Type _Union""",
    "dialects.affine": f"""+ir Optional Sequence Union
        | {_VALUES} _ResultValueT _ResultValueTypeTuple _VariadicResultValueT _ods_cext""",
    "dialects.arith": """+ir Any List Union overload
        | _array _get_default_loc_context _get_op_result_or_op_results _ods_cext""",
    "dialects.async_dialect.passes": "| _cextAsyncPasses",
    "dialects.builtin": "+ir Dict Optional region_op | _ods_cext",
    "dialects.func": f"""+ir {_FUNCTION} Any List Optional Sequence Union inspect
        | _get_default_loc_context _ods_cext""",
    "dialects.gpu": """Any ArrayAttr Attribute Block Callable ConstantOp DenseI32ArrayAttr DictAttr
        FunctionType InsertionPoint List Optional Sequence StringAttr T Tuple Type TypeAttr Union
        UnitAttr Value constant get_op_result_or_op_results region_op
        | _get_default_loc_context _ods_cext""",
    "dialects.gpu.passes": "| _cextGPUPasses",
    "dialects.irdl": "Sequence Union | _ods_cext _ods_ir",
    "dialects.linalg": f"""all *named_ops opdsl
        | {_ONE_VALUE} _dispatch_mixed_values _get_op_result_or_op_results""",
    "dialects.linalg.opdsl": "lang ops",
    "dialects.linalg.opdsl.lang": """all Any Callable Dict Enum List Optional Sequence Set Tuple
        Union contextmanager functools inspect ir threading""",
    "dialects.linalg.opdsl.lang.affine": "| Dict Optional Tuple Union _ir",
    "dialects.linalg.opdsl.lang.comprehension": "*lang | _ir",
    "dialects.linalg.opdsl.lang.config": "| *lang _ir",
    "dialects.linalg.opdsl.lang.dsl": f"*lang | {_VALUES}",
    "dialects.linalg.opdsl.lang.emitter": f"| *ir *lang {_VALUES} arith complex func linalg math",
    "dialects.linalg.opdsl.lang.scalar_expr": "| *lang",
    "dialects.linalg.opdsl.lang.types": "| Dict Enum",
    "dialects.linalg.opdsl.lang.yaml_helper": "| sys",
    "dialects.linalg.opdsl.ops": "core_named_ops",
    "dialects.linalg.opdsl.ops.core_named_ops": "all",
    "dialects.linalg.passes": "| _cextLinalgPasses",
    "dialects.llvm": "Value | _get_op_result_or_op_results",
    "dialects.memref": """IndexType IntegerType MemRefType MixedValues Optional ShapedType
        StridedLayoutAttr Value accumulate arith operator | _dispatch_mixed_values""",
    "dialects.ml_program": f"+ir {_FUNCTION} Union | _get_default_loc_context _ods_cext",
    "dialects.pdl": """+ir Mapping NewType Optional Sequence Union pdl region_op
        | _get_value _get_values _ods_cext""",
    "dialects.scf": f"""+ir List Optional Sequence Tuple Union constant
        | {_VALUES} _get_op_result_or_op_results _ods_cext""",
    "dialects.smt": "region_op",
    "dialects.sparse_tensor": "| _cextSparseTensorPasses",
    "dialects.tensor": """+ir Optional Sequence Union region_op
        | _get_op_result_or_op_results _ods_cext""",
    "dialects.transform": f"""+ir Dict NewType OptionValueTypes Optional Sequence Union interpreter
        | {_VALUES} _ods_cext""",
    "dialects.transform.bufferization": f"{_EXTENSION} Enum | _ods_cext",
    "dialects.transform.debug": "Attribute Operation Optional StringAttr Union Value | _ods_cext",
    "dialects.transform.extras": """ApplyPatternsOp Callable NamedSequenceOp Optional Sequence
        SequenceOp Union YieldOp apply_patterns ir named_sequence region_op structured transform""",
    "dialects.transform.gpu": f"{_EXTENSION} Sequence | _ods_cext",
    "dialects.transform.interpreter": "Operation | _cextTransformInterpreter",
    "dialects.transform.loop": f"+ir Optional Union | {_ONE_VALUE} _ods_cext",
    "dialects.transform.memref": f"{_EXTENSION} | _ods_cext",
    "dialects.transform.pdl": f"+ir Union | {_VALUES} _ods_cext",
    "dialects.transform.smt": "Block Sequence Type transform | _ods_cext",
    "dialects.transform.structured": f"""{_EXTENSION} DynamicIndexList IntOrAttrList List
        MixedValues OptionalBoolList OptionalIntList Sequence
        | _get_value_list _get_value_or_attribute_value _ods_cext""",
    "dialects.transform.tensor": f"{_EXTENSION} | _ods_cext",
    "dialects.transform.tune": f"""ArrayAttr Attribute BoolAttr F64Type FloatAttr IntegerAttr
        IntegerType OpView Operation Optional Sequence StringAttr Type Union Value
        | {_ONE_VALUE} _ods_cext""",
    "dialects.transform.xegpu": f"""+ir MixedInt MixedValues Optional Union transform
        | {_ONE_VALUE} _dispatch_dynamic_index_list _ods_cext""",
}
