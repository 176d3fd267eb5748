"""Runs modules in the LLVM dialect, with arguments passed through ctypes."""

import ctypes
import functools
from collections.abc import Callable
from typing import Any

from ._mlir_libs._mlir import execution_engine as _execution_engine

__all__ = ["ExecutionEngine"]

_C_INTERFACE = "_mlir_ciface_"
_PackedFunction = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
_Reference = type(ctypes.byref(ctypes.c_int()))
_ADDRESSES = (ctypes._Pointer, ctypes._CFuncPtr, ctypes.c_void_p, ctypes.c_char_p)  # type: ignore[attr-defined]
_FLOATS = (ctypes.c_float, ctypes.c_double, ctypes.c_longdouble)

# What the code reads or writes through one pointer: its kind, its size, and for a memref the size
# of the descriptor that it leads to.
_Slot = tuple[str, int, int]


class ExecutionEngine(_execution_engine.ExecutionEngine):
    """Compiles a module, and calls its functions that have `llvm.emit_c_interface`."""

    def lookup(self, name: str) -> Callable[[Any], None]:
        """The function `name`, which takes one array with a pointer to each of its arguments."""
        function = _PackedFunction(self._find(name))
        function._engine = self  # type: ignore[attr-defined]
        return function

    def invoke(self, name: str, *ctypes_args: Any) -> None:
        """Calls `name` with a ctypes pointer to each argument, and then one to its scalar result.

        A memref is itself a pointer to a descriptor. Memref results, and several results, are
        written through a first argument.
        """
        if name not in self._invoked:
            self._invoked[name] = (
                _PackedFunction(self._find(name)),
                self._slots(_C_INTERFACE + name),
            )
        function, slots = self._invoked[name]
        if slots is not None:
            if len(ctypes_args) < len(slots):
                raise TypeError(
                    f"invoke: '{name}' takes {len(slots)} pointers for its arguments and result, "
                    f"but got {len(ctypes_args)}"
                )
            ctypes_args = ctypes_args[: len(slots)]  # The code never looks at the rest.
        packed = (ctypes.c_void_p * len(ctypes_args))()
        for index, argument in enumerate(ctypes_args):
            try:
                packed[index] = _address_in(
                    argument, slots[index] if slots else None, self._indexes_vectors
                )
            except TypeError as error:
                raise TypeError(f"invoke: argument {index + 1} of '{name}' {error}") from None
        function(packed)

    def register_runtime(self, name: str, ctypes_callback: Any) -> None:
        """Defines the external function `name`, which has `llvm.emit_c_interface`."""
        try:
            address = ctypes.c_void_p(_address_in(ctypes_callback))
        except TypeError as error:
            raise TypeError(f"register_runtime: ctypes_callback {error}") from None
        address._callback = ctypes_callback  # type: ignore[attr-defined]
        self.raw_register_runtime(_C_INTERFACE + name, address)

    @functools.cached_property
    def _invoked(self) -> dict[str, tuple[Callable[[Any], None], list[_Slot] | None]]:
        return {}

    def _find(self, name: str) -> int:
        if address := self._lookup(_C_INTERFACE + name):
            return address
        hint = ": it lacks the attribute llvm.emit_c_interface" if self.raw_lookup(name) else ""
        raise RuntimeError(f"Unknown function {name}{hint}")


def _address_in(pointer: Any, slot: _Slot | None = None, has_vectors: bool = False) -> int:
    """Raises a TypeError that completes a sentence about `pointer`, unless it suits `slot`."""
    target: Any
    if isinstance(pointer, ctypes.Array):
        address, target = ctypes.addressof(pointer), type(pointer)
    elif isinstance(pointer, _ADDRESSES):
        address = ctypes.c_size_t.from_buffer(pointer).value
        target = pointer._type_ if isinstance(pointer, ctypes._Pointer) else None
    elif isinstance(pointer, _Reference):
        address = ctypes.cast(pointer, ctypes.c_void_p).value or 0
        target = type(pointer._obj)  # type: ignore[attr-defined]
    else:
        raise TypeError(f"must be a ctypes pointer or array, not {type(pointer).__name__}")
    if not address:
        raise TypeError("is a null pointer")
    if slot and target:
        _check_target(target, slot, has_vectors)
        if slot[2] and not ctypes.c_void_p.from_address(address):
            raise TypeError("points to a null pointer, not to a pointer to a descriptor")
    return address


def _kind_of(ctype: Any) -> str:
    if issubclass(ctype, _ADDRESSES):
        return "pointer"
    if issubclass(ctype, _FLOATS):
        return "float"
    return "structure" if issubclass(ctype, ctypes.Structure | ctypes.Union) else "integer"


@functools.lru_cache(maxsize=1024)
def _check_target(target: Any, slot: _Slot, has_vectors: bool) -> None:
    kind, size, descriptor_size = slot
    element = target
    while issubclass(element, ctypes.Array):
        element = element._type_
    found, element_size = _kind_of(element), ctypes.sizeof(element)
    if kind == "value" or element is ctypes.c_char:
        fits = True
    elif kind == "integer":
        fits = found != "float" and element_size >= min(size, 8)
    else:
        fits = element_size == size and (found == kind or (found, kind) == ("integer", "pointer"))
    if not fits or ctypes.sizeof(target) < size:
        raise TypeError(f"must point to a {size}-byte {kind}, not to a {target.__name__}")

    if descriptor_size and issubclass(element, ctypes._Pointer):
        descriptor: Any = element._type_
        surplus = ctypes.sizeof(descriptor) - descriptor_size
        # The array behind a memref of vectors has their lanes as further dimensions.
        if _kind_of(descriptor) == "structure" and surplus and not (has_vectors and surplus > 0):
            raise TypeError(
                f"leads to a descriptor of {ctypes.sizeof(descriptor)} bytes, not of "
                f"{descriptor_size}: its rank is wrong"
            )
