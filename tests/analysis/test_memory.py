import pytest

from analysis.programs import DIAMOND, parse
from ir_support import stale
from mlir import analysis, ir

pytestmark = pytest.mark.usefixtures("loose_context")

BUFFERS = """
func.func @f(%p: memref<8xi32>, %q: memref<8xi32>, %i: index, %c: i1) {
  %a = memref.alloc() {n = "a"} : memref<8xi32>
  %b = memref.alloca() {n = "b"} : memref<8xi32>
  %view = memref.cast %a {n = "view"} : memref<8xi32> to memref<?xi32>
  %x = memref.load %view[%i] {n = "load"} : memref<?xi32>
  %sum = arith.addi %x, %x {n = "add"} : i32
  %quotient = arith.divsi %x, %sum {n = "divide"} : i32
  scf.if %c {
    memref.store %sum, %b[%i] {n = "store"} : memref<8xi32>
  } {n = "maybe"}
  scf.if %c {
    "t.unknown"() {n = "unknown"} : () -> ()
  } {n = "opaque"}
  memref.dealloc %a {n = "free"} : memref<8xi32>
  return {n = "end"}
}"""


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        (analysis.is_pure, "view add"),
        (analysis.is_memory_effect_free, "view add divide"),
        (analysis.is_speculatable, "view add"),
        (analysis.is_trivially_dead, "divide"),
    ],
)
def test_predicates(query, expected):
    p = parse(BUFFERS)
    ops = "a view load add divide store maybe unknown opaque free f"
    assert " ".join(name for name in ops.split() if query(getattr(p, name))) == expected


def test_memory_effects():
    def effects(op):
        return [(each.effect, each.value) for each in analysis.memory_effects(op)]

    p = parse(BUFFERS)
    assert effects(p.add) == []
    assert effects(p.a) == [(ir.MemoryEffect.Allocate, p.a.result)]
    assert effects(p.load) == [(ir.MemoryEffect.Read, p.view.result)]
    assert effects(p.store) == effects(p.maybe) == [(ir.MemoryEffect.Write, p.b.result)]
    assert effects(p.free.clone(ip=False)) == [(ir.MemoryEffect.Free, p.a.result)]
    assert [analysis.memory_effects(op) for op in (p.unknown, p.opaque, p.f)] == [None] * 3
    p.free.erase()
    with stale():
        analysis.memory_effects(p.free)


def test_an_invalid_op_is_not_asked():
    broken = ir.Operation.create("arith.divsi", results=[ir.IntegerType.get_signless(32)])
    with pytest.raises(ir.MLIRError, match="expected 2 operands"):
        analysis.is_pure(broken)


def test_aliasing():
    p = parse(BUFFERS)
    first, second, *_ = p.blocks[0].arguments
    info = analysis.AliasAnalysis(p.f)
    answers = {
        pair: (info.may_alias(*pair), info.must_alias(*pair))
        for pair in [(p.a, p.view), (p.a, p.b), (p.a, first), (first, second)]
    }
    assert list(answers.values()) == [(True, True), (False, False), (False, False), (True, False)]
    ops = p.load, p.store, p.maybe, p.unknown, p.add
    assert [info.may_read(op, p.a) for op in ops[:2] + ops[3:]] == [True, False, True, False]
    assert [info.may_write(op, p.b) for op in ops] == [False, True, True, True, False]
    p.view.operands[0] = p.b.result
    assert info.must_alias(p.b, p.view) and not info.may_read(p.load, p.a)


def test_a_detached_branch_is_named():
    p = parse(DIAMOND)
    aliases, argument = analysis.AliasAnalysis(p.f), p.blocks[3].arguments[0]
    copies = [p.left.clone(ip=False), p.jump.clone(ip=False)]
    with pytest.raises(ValueError, match="cf.br at .* branches into func.func from outside"):
        aliases.may_alias(argument, p.left)
    copies.pop()
    assert aliases.may_alias(argument, p.left)
