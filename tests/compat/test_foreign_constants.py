"""A dialect's constant may hold any attribute, and MLIR's folders must leave that alone."""

import pytest

from compat.reference import breaks_mlir_opt
from mlir import ir
from mlir.passmanager import PassManager

pytestmark = pytest.mark.usefixtures("context")

INTEGER = """addi subi muli divsi divui remsi remui ceildivsi ceildivui floordivsi andi ori xori
    shli shrsi shrui maxsi maxui minsi minui"""
FLOAT = "addf subf mulf divf remf maximumf minimumf maxnumf minnumf"
CASTS = {
    "i32": "bitcast:f32 extsi:i64 extui:i64 trunci:i8 sitofp:f32 uitofp:f32 index_cast:index",
    "f32": "bitcast:i32 extf:f64 truncf:f16 fptosi:i32 fptoui:i32",
}
USES = [
    *((f"arith.{name} %c, %d : i32", "i32", "i32") for name in INTEGER.split()),
    *((f"arith.{name} %c, %d : f32", "f32", "f32") for name in FLOAT.split()),
    *((f"math.{name} %c : f32", "f32", "f32") for name in ("absf", "sqrt", "exp", "floor")),
    ("arith.cmpi slt, %c, %d : i32", "i32", "i1"),
    ("arith.cmpf olt, %c, %d : f32", "f32", "i1"),
    *(
        (f"arith.{name} %c : {source} to {target}", source, target)
        for source, casts in CASTS.items()
        for name, target in (cast.split(":") for cast in casts.split())
    ),
]


def program(use, source, target):
    return f"""func.func @f() -> {target} {{
      %c = "emitc.constant"() <{{value = #emitc.opaque<"C">}}> : () -> {source}
      %d = "emitc.constant"() <{{value = #emitc.opaque<"D">}}> : () -> {source}
      %r = {use}
      return %r : {target}
    }}"""


@pytest.mark.parametrize("case", USES, ids=lambda case: case[0])
def test_an_unknown_constant_is_not_folded(case):
    module = ir.Module.parse(program(*case))
    PassManager.parse("builtin.module(canonicalize)").run(module)
    assert len(module.find_all(case[0].split()[0])) == 1


def test_a_bitcast_of_a_number_still_folds():
    module = ir.Module.parse("%c = arith.constant 1.0 : f32  %r = arith.bitcast %c : f32 to i32")
    (bits,) = module.body.operations[1].try_fold()
    assert bits.owner.literal_value == 0x3F800000


def test_mlir_still_needs_the_rule():
    assert breaks_mlir_opt(program("arith.bitcast %c : f32 to i32", "f32", "i32"), "--canonicalize")
