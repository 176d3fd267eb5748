"""Runs modules in the LLVM dialect, with arguments passed through ctypes."""

import ctypes
from collections.abc import Callable
from typing import Any

from ._mlir_libs._mlir import execution_engine as _execution_engine

__all__ = ["ExecutionEngine"]

_C_INTERFACE = "_mlir_ciface_"
_PackedFunction = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
_Reference = type(ctypes.byref(ctypes.c_int()))
_ADDRESSES = (ctypes._Pointer, ctypes._CFuncPtr, ctypes.c_void_p, ctypes.c_char_p)  # type: ignore[attr-defined]
_FLOATS = (ctypes.c_float, ctypes.c_double, ctypes.c_longdouble)


class ExecutionEngine(_execution_engine.ExecutionEngine):
    """Compiles a module, and calls its functions that have `llvm.emit_c_interface`."""

    def lookup(self, name: str) -> Callable[[Any], None]:
        """The function `name`, which takes one array with a pointer to each of its arguments."""
        function = _PackedFunction(self._address(name))
        function._engine = self  # type: ignore[attr-defined]
        return function

    def invoke(self, name: str, *ctypes_args: Any) -> None:
        """Calls `name` with a ctypes pointer to each argument, and then one to its scalar result.

        A memref is itself a pointer to a descriptor. Memref results, and several results, are
        written through a first argument.
        """
        function = self.lookup(name)
        slots = self._slots(_C_INTERFACE + name)
        if slots is not None and len(slots) != len(ctypes_args):
            raise TypeError(
                f"invoke: '{name}' takes {len(slots)} pointers for its arguments and result, "
                f"but got {len(ctypes_args)}"
            )
        packed = (ctypes.c_void_p * len(ctypes_args))()
        for index, argument in enumerate(ctypes_args):
            problem = _not_a_pointer(argument) or (slots and _misfit(argument, *slots[index]))
            if problem:
                raise TypeError(f"invoke: argument {index + 1} of '{name}' {problem}")
            packed[index] = ctypes.cast(argument, ctypes.c_void_p)
        function(packed)

    def register_runtime(self, name: str, ctypes_callback: Any) -> None:
        """Defines the external function `name`, which has `llvm.emit_c_interface`."""
        if problem := _not_a_pointer(ctypes_callback):
            raise TypeError(f"register_runtime: ctypes_callback {problem}")
        address = ctypes.c_void_p(ctypes.cast(ctypes_callback, ctypes.c_void_p).value)
        address._callback = ctypes_callback  # type: ignore[attr-defined]
        self.raw_register_runtime(_C_INTERFACE + name, address)

    def _address(self, name: str) -> int:
        if address := self.raw_lookup(_C_INTERFACE + name):
            return address
        hint = ": it lacks the attribute llvm.emit_c_interface" if self.raw_lookup(name) else ""
        raise RuntimeError(f"Unknown function {name}{hint}")


def _not_a_pointer(argument: Any) -> str | None:
    if not isinstance(argument, (*_ADDRESSES, ctypes.Array, _Reference)):
        return f"must be a ctypes pointer or array, not {type(argument).__name__}"
    return None if ctypes.cast(argument, ctypes.c_void_p).value else "is a null pointer"


def _kind_of(ctype: type) -> str:
    while issubclass(ctype, ctypes.Array):
        ctype = ctype._type_  # type: ignore[assignment]
    if issubclass(ctype, _ADDRESSES):
        return "pointer"
    if issubclass(ctype, _FLOATS):
        return "float"
    return "integer" if issubclass(ctype, ctypes._SimpleCData) else "structure"


def _misfit(argument: Any, kind: str, size: int, descriptor_size: int) -> str | None:
    """How what `argument` points to differs from what the code will read or write there."""
    target: Any
    if isinstance(argument, ctypes._Pointer):
        target = argument.contents
    elif isinstance(argument, _Reference):
        target = argument._obj  # type: ignore[attr-defined]
    elif isinstance(argument, ctypes.Array):
        target = argument
    else:
        return None

    while isinstance(target, ctypes.Array) and len(target) and kind != "value":
        element: Any = target._type_
        if ctypes.sizeof(element) == 1:
            break
        target = element.from_buffer(target)
    found, found_size = _kind_of(type(target)), ctypes.sizeof(target)
    if kind == "float":
        fits = found == "float" and found_size == size
    elif kind == "pointer":
        fits = found in ("pointer", "integer") and found_size == size
    else:
        fits = found_size >= size and (kind == "value" or found != "float")
    if not fits:
        return f"must point to a {size}-byte {kind}, not to a {type(target).__name__}"

    if descriptor_size and not ctypes.c_void_p.from_buffer(target):
        return "points to a null pointer, not to a pointer to a descriptor"
    if descriptor_size and isinstance(target, ctypes._Pointer):
        descriptor = target.contents
        if (
            isinstance(descriptor, ctypes.Structure)
            and ctypes.sizeof(descriptor) != descriptor_size
        ):
            return (
                f"leads to a descriptor of {ctypes.sizeof(descriptor)} bytes, not of "
                f"{descriptor_size}: its rank is wrong"
            )
    return None
