"""Short spellings of the builtin types, made in the current context.

>>> from mlir.extras import types as T
>>> T.tensor(2, 3, T.f32())
RankedTensorType(tensor<2x3xf32>)
"""

import builtins
from collections.abc import Callable, Sequence

# Programs reach these classes through this module too, as in `T.RankedTensorType`.
from .._reexports import reexport as _reexport
from ..ir import (
    Attribute,
    BF16Type,
    ComplexType,
    F16Type,
    F32Type,
    F64Type,
    Float4E2M1FNType,
    Float6E2M3FNType,
    Float6E3M2FNType,
    Float8E3M4Type,
    Float8E4M3B11FNUZType,
    Float8E4M3FNType,
    Float8E4M3Type,
    Float8E5M2Type,
    Float8E8M0FNUType,
    FloatTF32Type,
    FunctionType,
    IndexType,
    IntegerAttr,
    IntegerType,
    MemRefType,
    NoneType,
    OpaqueType,
    RankedTensorType,
    StridedLayoutAttr,
    StringAttr,
    TupleType,
    Type,
    UnrankedMemRefType,
    UnrankedTensorType,
    VectorType,
)


def index() -> IndexType:
    return IndexType.get()


def i(width: int) -> IntegerType:
    return IntegerType.get_signless(width)


def si(width: int) -> IntegerType:
    return IntegerType.get_signed(width)


def ui(width: int) -> IntegerType:
    return IntegerType.get_unsigned(width)


def bool() -> IntegerType:
    return IntegerType.get_signless(1)


def i8() -> IntegerType:
    return IntegerType.get_signless(8)


def i16() -> IntegerType:
    return IntegerType.get_signless(16)


def i32() -> IntegerType:
    return IntegerType.get_signless(32)


def i64() -> IntegerType:
    return IntegerType.get_signless(64)


def si8() -> IntegerType:
    return IntegerType.get_signed(8)


def si16() -> IntegerType:
    return IntegerType.get_signed(16)


def si32() -> IntegerType:
    return IntegerType.get_signed(32)


def si64() -> IntegerType:
    return IntegerType.get_signed(64)


def ui8() -> IntegerType:
    return IntegerType.get_unsigned(8)


def ui16() -> IntegerType:
    return IntegerType.get_unsigned(16)


def ui32() -> IntegerType:
    return IntegerType.get_unsigned(32)


def ui64() -> IntegerType:
    return IntegerType.get_unsigned(64)


def f16() -> F16Type:
    return F16Type.get()


def f32() -> F32Type:
    return F32Type.get()


def f64() -> F64Type:
    return F64Type.get()


def bf16() -> BF16Type:
    return BF16Type.get()


def tf32() -> FloatTF32Type:
    return FloatTF32Type.get()


def f8E5M2() -> Float8E5M2Type:
    return Float8E5M2Type.get()


def f8E4M3() -> Float8E4M3Type:
    return Float8E4M3Type.get()


def f8E4M3FN() -> Float8E4M3FNType:
    return Float8E4M3FNType.get()


def f8E4M3B11FNUZ() -> Float8E4M3B11FNUZType:
    return Float8E4M3B11FNUZType.get()


def f8E3M4() -> Float8E3M4Type:
    return Float8E3M4Type.get()


def f8E8M0FNU() -> Float8E8M0FNUType:
    return Float8E8M0FNUType.get()


def f6E2M3FN() -> Float6E2M3FNType:
    return Float6E2M3FNType.get()


def f6E3M2FN() -> Float6E3M2FNType:
    return Float6E3M2FNType.get()


def f4E2M1FN() -> Float4E2M1FNType:
    return Float4E2M1FNType.get()


def none() -> NoneType:
    return NoneType.get()


def complex(type: Type) -> ComplexType:
    return ComplexType.get(type)


def opaque(dialect_namespace: str, type_data: str) -> OpaqueType:
    return OpaqueType.get(dialect_namespace, type_data)


def tuple(*elements: Type) -> TupleType:
    return TupleType.get_tuple(elements)


def function(*, inputs: Sequence[Type], results: Sequence[Type]) -> FunctionType:
    return FunctionType.get(inputs, results)


def _split_shape(
    call: str, shape: Sequence[int | Type], element_type: Type | None
) -> builtins.tuple[list[int], Type]:
    """Separates the sizes from the element type, which is the last of `shape` or a keyword."""
    sizes: list[int] = []
    for size in shape:
        if type(size) is not int and isinstance(size, Type):
            if element_type is None and len(sizes) == len(shape) - 1:
                return sizes, size
            break
        sizes.append(size)
    if element_type is not None and len(sizes) == len(shape):
        return sizes, element_type
    raise ValueError(f"{call}: give the element type once, after the sizes or as element_type")


def _shaped(
    *shape: int | Type, element_type: Type | None = None, type_constructor: Callable[..., Type]
) -> Type:
    """`type_constructor(sizes, element)`, or `type_constructor(element)` if there is no size."""
    sizes, element = _split_shape("shaped", shape, element_type)
    return type_constructor(sizes, element) if sizes else type_constructor(element)


def vector(
    *shape: int | Type,
    element_type: Type | None = None,
    scalable: Sequence[builtins.bool] | None = None,
    scalable_dims: Sequence[int] | None = None,
) -> VectorType:
    sizes, element = _split_shape("vector", shape, element_type)
    return VectorType.get(sizes, element, scalable=scalable, scalable_dims=scalable_dims)


def tensor(
    *shape: int | Type, element_type: Type | None = None, encoding: str | Attribute | None = None
) -> RankedTensorType | UnrankedTensorType:
    """A tensor type; unranked when no size is given."""
    sizes, element = _split_shape("tensor", shape, element_type)
    if isinstance(encoding, str):
        encoding = StringAttr.get(encoding, element.context)
    if sizes:
        return RankedTensorType.get(sizes, element, encoding)
    if encoding is not None:
        raise ValueError("tensor: an unranked tensor cannot have an encoding")
    return UnrankedTensorType.get(element)


def memref(
    *shape: int | Type,
    element_type: Type | None = None,
    memory_space: int | str | Attribute | None = None,
    layout: StridedLayoutAttr | None = None,
) -> MemRefType | UnrankedMemRefType:
    """A memref type; unranked when no size is given. A `str` memory space is parsed."""
    sizes, element = _split_shape("memref", shape, element_type)
    if isinstance(memory_space, str):
        memory_space = Attribute.parse(memory_space, element.context)
    elif memory_space is not None and not isinstance(memory_space, Attribute):
        memory_space = IntegerAttr.get(IntegerType.get_signless(64, element.context), memory_space)
    if sizes:
        return MemRefType.get(sizes, element, layout, memory_space)
    if layout is not None:
        raise ValueError("memref: an unranked memref cannot have a layout")
    return UnrankedMemRefType.get(element, memory_space)


_reexport(globals())
