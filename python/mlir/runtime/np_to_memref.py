"""NumPy arrays as ctypes memref descriptors and back, without copying the data."""

# There is no __all__: programs get `ctypes` and `np` through `from mlir.runtime import *`.

import ctypes
import functools as _functools
import typing as _typing

import numpy as np
import numpy.typing as _npt

try:
    import ml_dtypes
except ImportError:
    ml_dtypes = None  # type: ignore[assignment]

_Array = _npt.NDArray[_typing.Any]
_CType = _typing.Any  # a ctypes class


class C128(ctypes.Structure):
    """A complex<f64>."""

    _fields_ = (("real", ctypes.c_double), ("imag", ctypes.c_double))


class C64(ctypes.Structure):
    """A complex<f32>."""

    _fields_ = (("real", ctypes.c_float), ("imag", ctypes.c_float))


class F16(ctypes.Structure):
    """The bits of an f16."""

    _fields_ = (("f16", ctypes.c_int16),)


class BF16(ctypes.Structure):
    """The bits of a bf16."""

    _fields_ = (("bf16", ctypes.c_int16),)


class F8E5M2(ctypes.Structure):
    """The bits of an f8E5M2."""

    _fields_ = (("f8E5M2", ctypes.c_int8),)


class F8E3M4(ctypes.Structure):
    """The bits of an f8E3M4."""

    _fields_ = (("f8E3M4", ctypes.c_int8),)


class F8E4M3(ctypes.Structure):
    """The bits of an f8E4M3."""

    _fields_ = (("f8E4M3", ctypes.c_int8),)


class UnrankedMemRefDescriptor(ctypes.Structure):
    """A rank and the address of a ranked descriptor."""

    _fields_ = (("rank", ctypes.c_longlong), ("descriptor", ctypes.c_void_p))


# The elements that ctypes has no type for, by the name of their dtype.
_STRUCTURES: dict[str, _CType] = {
    "complex128": C128,
    "complex64": C64,
    "float16": F16,
    "bfloat16": BF16,
    "float8_e5m2": F8E5M2,
    "float8_e3m4": F8E3M4,
    "float8_e4m3": F8E4M3,
}


def as_ctype(dtp: _npt.DTypeLike) -> _CType:
    """The ctypes type of an element of dtype `dtp`."""
    dtype: np.dtype[_typing.Any] = np.dtype(dtp)
    if not dtype.isnative:
        raise ValueError(f"compiled code cannot read dtype '{dtype}': its byte order is not native")
    return _STRUCTURES.get(dtype.name) or np.ctypeslib.as_ctypes_type(dtype)


def to_numpy(array: _Array) -> _Array:
    """Views an array of C64, F16 or their like with the dtype that they stand for."""
    for name, structure in _STRUCTURES.items():
        if array.dtype == np.dtype(structure):
            if structure not in (C128, C64, F16) and ml_dtypes is None:
                raise ModuleNotFoundError(f"arrays of {name} need ml_dtypes", name="ml_dtypes")
            return array.view(name)
    return array


@_functools.cache
def _descriptor_type(element: _CType, rank: int | None) -> _CType:
    fields: list[tuple[str, _CType]] = [
        ("allocated", ctypes.c_longlong),
        ("aligned", ctypes.POINTER(element)),
        ("offset", ctypes.c_longlong),
    ]
    if rank is not None:
        fields += [(name, ctypes.c_longlong * rank) for name in ("shape", "strides")]
    return type("MemRefDescriptor", (ctypes.Structure,), {"_fields_": fields})


def make_nd_memref_descriptor(rank: int, dtype: _CType) -> _CType:
    """The descriptor class for memrefs of `rank` whose elements have the ctypes type `dtype`."""
    return _descriptor_type(dtype, rank)


def make_zero_d_memref_descriptor(dtype: _CType) -> _CType:
    """The descriptor class for memrefs of rank 0, which has no shape and no strides."""
    return _descriptor_type(dtype, None)


def get_ranked_memref_descriptor(nparray: _Array) -> _typing.Any:
    """A descriptor of the memory of `nparray`, which it keeps alive."""
    if not isinstance(nparray, np.ndarray):
        raise TypeError(f"nparray must be a NumPy array, not {type(nparray).__name__}")
    element, itemsize = as_ctype(nparray.dtype), nparray.itemsize
    steps = zip(nparray.shape, nparray.strides, strict=True)
    if any(size > 1 and stride % itemsize for size, stride in steps):
        raise ValueError(
            f"the strides {nparray.strides} of nparray are no multiples of its item size "
            f"{itemsize}; pass a copy"
        )
    descriptor = _descriptor_type(element, nparray.ndim or None)()
    descriptor.allocated = nparray.ctypes.data
    descriptor.aligned = ctypes.cast(nparray.ctypes.data, ctypes.POINTER(element))
    descriptor._array = nparray
    if nparray.ndim:
        descriptor.shape[:] = nparray.shape
        descriptor.strides[:] = [stride // itemsize for stride in nparray.strides]
    return descriptor


def get_unranked_memref_descriptor(nparray: _Array) -> UnrankedMemRefDescriptor:
    """An unranked descriptor of the memory of `nparray`, which it keeps alive."""
    ranked = get_ranked_memref_descriptor(nparray)
    descriptor = UnrankedMemRefDescriptor(nparray.ndim, ctypes.addressof(ranked))
    descriptor._ranked = ranked
    return descriptor


def move_aligned_ptr_by_offset(aligned_ptr: _typing.Any, offset: int) -> _typing.Any:
    """The ctypes pointer `offset` elements after `aligned_ptr`."""
    address = ctypes.cast(aligned_ptr, ctypes.c_void_p).value or 0
    return ctypes.cast(address + offset * ctypes.sizeof(aligned_ptr._type_), type(aligned_ptr))


class _Memory:
    """Shows NumPy the memory that a descriptor describes, and keeps `owner` alive."""

    def __init__(self, descriptor: _typing.Any, owner: object) -> None:
        itemsize = ctypes.sizeof(descriptor.aligned._type_)
        shape = tuple(getattr(descriptor, "shape", ()))
        if not descriptor.aligned and all(shape):
            raise ValueError("the memref descriptor holds a null pointer")
        first = move_aligned_ptr_by_offset(descriptor.aligned, descriptor.offset)
        self.owner = owner
        self.__array_interface__ = {
            "version": 3,
            "typestr": f"|V{itemsize}",
            # NumPy takes no null pointer, not even for an empty array.
            "data": (ctypes.cast(first, ctypes.c_void_p).value or itemsize, False),
            "shape": shape,
            "strides": tuple(stride * itemsize for stride in getattr(descriptor, "strides", ())),
        }


def _view(descriptor: _typing.Any, owner: object) -> _Array:
    untyped = np.asarray(_Memory(descriptor, owner))
    return to_numpy(untyped.view(np.dtype(descriptor.aligned._type_)))


def ranked_memref_to_numpy(ranked_memref: _typing.Any) -> _Array:
    """A view of the memory that a ctypes pointer to a ranked descriptor leads to."""
    return _view(ranked_memref[0], ranked_memref)


def unranked_memref_to_numpy(unranked_memref: _typing.Any, np_dtype: _npt.DTypeLike) -> _Array:
    """A view of the memory that a ctypes pointer to an unranked descriptor leads to."""
    unranked = unranked_memref[0]
    ranked_type = make_nd_memref_descriptor(unranked.rank, as_ctype(np_dtype))
    if not unranked.descriptor:
        raise ValueError("the unranked memref descriptor holds a null pointer")
    return _view(ranked_type.from_address(unranked.descriptor), unranked_memref)
