import pytest

from analysis.programs import parse
from compat.reference import breaks_mlir_opt
from mlir import ir
from mlir.analysis import ConstantPropagation, IntegerRangeAnalysis
from mlir.passmanager import PassManager

pytestmark = pytest.mark.usefixtures("loose_context")

BRANCHES = """
func.func @f(%x: i32, %t: tensor<2xi8>) -> i32 {
  %two = arith.constant {n = "two"} 2 : i32
  %half = arith.constant 0.5 : f32
  %whole = arith.addf %half, %half {n = "whole"} : f32
  %four = call @square(%two) {n = "four"} : (i32) -> i32
  %small = arith.cmpi slt, %four, %two : i32
  %wide = arith.extui %t {n = "wide"} : tensor<2xi8> to tensor<2xi128>
  %u = "t.unknown"() {n = "unknown"} : () -> i128
  cf.cond_br %small, ^never, ^exit(%four : i32)
^never:
  %dead = arith.addi %two, %two {n = "dead"} : i32
  cf.br ^exit(%x : i32)
^exit(%r: i32):
  %swapped = arith.addi %two, %x {n = "swapped"} : i32
  %rest = arith.remui %x, %r {n = "rest"} : i32
  return %rest : i32
}
func.func private @square(%v: i32) -> i32 attributes {n = "square"} {
  %s = arith.muli %v, %v {n = "product"} : i32
  return %s : i32
}"""

AFFINE = """
func.func @f(%n: index, %m: memref<?xi1>) -> index {
  %zero = arith.constant 0 : index
  %r = affine.for %i = BOUNDS iter_args(%acc = %zero) -> index {
    %positive = arith.cmpi sge, %i, %zero {n = "positive"} : index
    affine.store %positive, %m[%i] : memref<?xi1>
    affine.yield %i : index
  } {n = "loop"}
  return %r : index
}"""


def signed(bounds):
    return bounds.smin, bounds.smax


def test_constants():
    p = parse(BRANCHES)
    before = str(p.module)
    constants = ConstantPropagation(p.module)
    assert constants.constant(p.blocks[2].arguments[0]) == ir.Attribute.parse("4 : i32")
    assert constants.constant(p.whole).value == 1.0
    assert [constants.constant(op) for op in (p.rest, p.swapped, p.dead, p.unknown)] == [None] * 4
    assert [constants.is_reachable(block) for block in p.blocks] == [True, False, True]
    assert str(p.module) == before
    p.two.attributes["value"] = ir.Attribute.parse("3 : i32")
    assert constants.constant(p.four).value == 9


def test_ranges():
    p = parse(BRANCHES)
    ranges = IntegerRangeAnalysis(p.module)
    assert repr(ranges.range(p.rest)) == "IntegerRange(smin=0, smax=3, umin=0, umax=3)"
    assert signed(ranges.range(p.wide)) == (0, 255)
    anything = ranges.range(p.unknown)
    assert (*signed(anything), anything.umax) == (-(2**127), 2**127 - 1, 2**128 - 1)
    assert ranges.range(p.whole) is ranges.range(p.dead) is None
    assert len({ranges.range(p.four), ranges.range(p.product), anything}) == 2
    assert not ranges.is_reachable(p.blocks[1])


def test_a_function_alone_assumes_nothing_of_callers_and_callees():
    p = parse(BRANCHES)
    assert ConstantPropagation(p.square).constant(p.product) is None
    assert signed(IntegerRangeAnalysis(p.product).range(p.product)) == (-(2**31), 2**31 - 1)
    constants = ConstantPropagation(p.f)
    assert constants.constant(p.four) is None
    assert all(map(constants.is_reachable, p.blocks))


def test_a_nested_module_can_be_called_from_outside():
    p = parse("""module @inner {
      func.func @f() { %c = arith.constant 1 : i8  call @g(%c) : (i8) -> ()  return }
      func.func nested @g(%x: i8) { %y = arith.addi %x, %x {n = "y"} : i8  return } }
      module {}""")
    assert ConstantPropagation(p.f).constant(p.y) is None


def test_recursion_comes_to_an_end():
    p = parse("""
      func.func @main() { %z = arith.constant 0 : i64  call @f(%z) : (i64) -> ()  return }
      func.func private @f(%x: i64) {
        %one = arith.constant 1 : i64
        %y = arith.addi %x, %one {n = "y"} : i64
        call @f(%y) : (i64) -> ()
        return
      }""")
    assert IntegerRangeAnalysis(p.module).range(p.y).umax == 2**64 - 1
    PassManager.parse("any(int-range-optimizations)").run(p.module)
    assert "arith.addi" in str(p.module)


def test_a_detached_op_has_unknown_operands():
    p = parse(BRANCHES)
    with pytest.raises(ValueError, match=r"detached arith\.remui that has operands"):
        ConstantPropagation(p.rest.clone(ip=False))


@pytest.mark.parametrize(
    ("bounds", "expected"),
    [
        ("2 to 10", (2, 9)),
        ("2 to %n", (2, 2**63 - 2)),
        ("%n to 10 step 3", (-(2**63), 9)),
        ("%n to %n", (-(2**63), 2**63 - 2)),
    ],
)
def test_the_counter_of_an_affine_loop(bounds, expected):
    p = parse(AFFINE.replace("BOUNDS", bounds))
    ranges = IntegerRangeAnalysis(p.module)
    assert signed(ranges.range(p.positive.operands[0])) == expected
    may_not_run = "%n" in bounds
    assert signed(ranges.range(p.loop)) == (min(0, expected[0]) if may_not_run else 2, expected[1])


@pytest.mark.parametrize(
    "name",
    [
        "int-range-optimizations",
        "arith-int-range-narrowing{int-bitwidths-supported=32}",
        "arith-unsigned-when-equivalent",
    ],
)
@pytest.mark.parametrize("bounds", ["0 to %n", "%n to 10"])
def test_passes_on_an_affine_loop_with_a_dynamic_bound(name, bounds):
    p = parse(AFFINE.replace("BOUNDS", bounds))
    PassManager.parse(f"any({name})").run(p.module)
    is_proven = bounds == "0 to %n" and "narrowing" not in name
    assert ("cmpi sge" in str(p.module)) != is_proven


def test_mlir_still_needs_the_workaround():
    assert breaks_mlir_opt(AFFINE.replace("BOUNDS", "0 to %n"), "--int-range-optimizations")
