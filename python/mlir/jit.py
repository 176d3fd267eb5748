"""From a module to functions on NumPy arrays, in one call.

kernels = mlir.jit.compile(module)
c = kernels.matmul(a, b)
"""

import itertools
import operator
import os
import sys
from typing import Any, NamedTuple

from ._mlir_libs._mlir.jit import Function, Kernels, _Compilation, compile, load

__all__ = ["Function", "Kernels", "Profile", "SourceOp", "Timing", "compile", "load"]


class SourceOp(NamedTuple):
    """An op of the module that was compiled, and the place that its location names, if any."""

    name: str
    file: str | None
    line: int | None

    def __str__(self) -> str:
        return self.name + _place_of(self)


def _place_of(op: SourceOp) -> str:
    if op.file is None:
        return ""
    return f" at line {op.line}" if op.file == "-" else f" at {os.path.basename(op.file)}:{op.line}"


class Timing(NamedTuple):
    """The time of one op, or of several that were fused, without that of timed ops inside it."""

    ops: tuple[SourceOp, ...]
    seconds: float
    runs: int


class Profile(list[Timing]):
    """The ops that have run, the slowest first. It prints as a table."""

    def __str__(self) -> str:
        total = sum(timing.seconds for timing in self) or 1
        lines = [f"{'ms':>10} {'share':>6} {'runs':>7}  ops"]
        for ops, seconds, runs in self:
            names = ", ".join(
                " + ".join(op.name for op in together) + place
                for place, together in itertools.groupby(ops, _place_of)
            )
            lines.append(f"{seconds * 1e3:10.3f} {seconds / total:6.1%} {runs:7}  {names}")
        return "\n".join(lines)


def _profile(rows: list[tuple[list[tuple[str, str, int]], int, int]]) -> Profile:
    def source(name: str, file: str, line: int) -> SourceOp:
        return SourceOp(name, file, line) if file else SourceOp(name, None, None)

    timings = [
        Timing(tuple(source(*op) for op in ops), nanoseconds / 1e9, runs)
        for ops, nanoseconds, runs in rows
        if runs
    ]
    return Profile(sorted(timings, key=lambda timing: timing.seconds, reverse=True))


def _address_in(value: Any) -> int | None:
    """What a value of `symbols` points to, or None if it is no pointer."""
    ctypes, cffi = sys.modules.get("ctypes"), sys.modules.get("_cffi_backend")
    if ctypes and isinstance(value, ctypes._CFuncPtr | ctypes._Pointer | ctypes.c_void_p):
        return int(ctypes.c_size_t.from_buffer(value).value)
    if cffi and isinstance(value, cffi.FFI.CData):
        ffi = cffi.FFI()
        is_pointer = ffi.typeof(value).kind in ("function", "pointer")
        return int(ffi.cast("uintptr_t", value)) if is_pointer else None
    try:
        return None if isinstance(value, bool) else operator.index(value)
    except TypeError:
        return None


# Stored pickles name these two, whose names and arguments must never change.


def _restore(stored: bytes, shared_libs: list[str], threads: int | None) -> _Compilation:
    return _Compilation.unpickle(stored, shared_libs, threads)


def _select(compilation: _Compilation, name: str | None) -> Kernels | Function:
    kernels = compilation.kernels()
    return kernels if name is None else kernels[name]
