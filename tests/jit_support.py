"""Writes and compiles the small modules of these tests."""

import ctypes
import re

import ml_dtypes
import numpy as np

import mlir.jit
from mlir import ir

DTYPES = {
    "i8": np.int8,
    "i16": np.int16,
    "i32": np.int32,
    "i64": np.int64,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
    "complex<f32>": np.complex64,
    "complex<f64>": np.complex128,
}


def compile_text(text, schedule=None, **settings):
    with ir.Context():
        return mlir.jit.compile(
            ir.Module.parse(text), schedule=schedule and ir.Module.parse(schedule), **settings
        )


def kernel_calls(kernels):
    """The name of the kernel in each call that the default schedule has made."""
    return re.findall(r"call @keel_runtime\.(\w*kernel\.\d+)", kernels.stages["vectorized"])


def function_text(parameters, body, result=""):
    """@f returns %r if it has a result. Its body starts on line 2."""
    end = f"return %r : {result}" if result else "return"
    return f"func.func @f({parameters}) -> ({result}) {{\n{body}\n{end} }}"


def function(parameters, body, result=""):
    return compile_text(function_text(parameters, body, result)).f


def shaped(shape, element="f32", kind="tensor", layout=""):
    return f"{kind}<{''.join(f'{size}x' for size in shape)}{element}{layout}>"


def identity(type_):
    return compile_text(f"func.func @f(%x: {type_}) -> {type_} {{ return %x : {type_} }}").f


def structured(op, inputs, output, attributes=""):
    """@f applies one named linalg op to its arguments, of which the last is the output."""
    names = ", ".join(f"%in{i}" for i in range(len(inputs)))
    arguments = ", ".join(f"%in{i}: {type_}" for i, type_ in enumerate(inputs))
    call = f"linalg.{op} {attributes} ins({names} : {', '.join(inputs)}) outs(%out : {output})"
    if output.startswith("memref"):
        return f"func.func @f({arguments}, %out: {output}) {{\n{call}\nreturn }}"
    return f"""func.func @f({arguments}, %out: {output}) -> {output} {{
      %result = {call} -> {output}
      return %result : {output} }}"""


def whole_numbers(rng, shape, element="f32", limit=3):
    """Sums of their products are exact in any order, so results can be compared for equality."""
    values = rng.integers(-limit, limit + 1, shape)
    if element.startswith("complex"):
        values = values + 1j * rng.integers(-limit, limit + 1, shape)
    return np.asarray(values).astype(DTYPES[element])


def in_layouts(array):
    """The same values laid out in memory in each way that NumPy has."""
    yield array
    yield np.asfortranarray(array)
    yield np.repeat(array, 2, axis=-1)[..., ::2]
    yield array[::-1].copy()[::-1]


class MallocInfo(ctypes.Structure):
    _fields_ = [(f"field{i}", ctypes.c_size_t) for i in range(10)]


def allocated_bytes():
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = MallocInfo
    info = mallinfo()
    return info.field4 + info.field7  # mapped, and on the heap


def assert_same(got, expected):
    np.testing.assert_array_equal(got, expected, strict=True)
