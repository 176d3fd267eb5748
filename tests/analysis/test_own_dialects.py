"""Analyses of ops that answer MLIR's questions in Python."""

import threading

import pytest

from analysis.programs import parse
from mlir import analysis, ir
from mlir.dialects import ext
from mlir.passmanager import PassManager

pytestmark = pytest.mark.usefixtures("context")

SOURCE = """
func.func @f(%m: memref<i8>) {
  %other = memref.alloc() {n = "other"} : memref<i8>
  %c = arith.constant {n = "c"} 21 : i8
  %d = "own.double"(%c) {n = "double"} : (i8) -> i8
  "own.clear"(%m) {n = "clear"} : (memref<i8>) -> ()
  return
}"""


def program(hook=lambda kind, op: None):
    """SOURCE, whose dialect calls `hook` whenever MLIR asks it something."""

    class Own(ext.Dialect, name="own"):
        pass

    class Writes(ir.MemoryEffectsOpInterface):
        @staticmethod
        def get_effects(op):
            hook("effects", op)
            return [ir.MemoryEffectInstance(ir.MemoryEffect.Write, op.op_operands[0])]

    class Clear(Own.Operation, name="clear", traits=[Writes]):
        buffer: ext.Operand

        @staticmethod
        def verify_invariants(op):
            hook("verify", op)
            return True

    class Double(Own.Operation, name="double", traits=[ext.Pure]):
        x: ext.Operand
        out: ext.Result

        def fold(self, x):
            hook("fold", self)
            return None if x is None else 2 * x.value

    Own.load()
    return parse(SOURCE)


def test_answers_come_from_python():
    p = program()
    buffer = p.clear.operands[0]
    assert analysis.is_pure(p.double) and not analysis.is_pure(p.clear)
    (effect,) = analysis.memory_effects(p.clear)
    assert (effect.effect, effect.value) == (ir.MemoryEffect.Write, buffer)
    aliases = analysis.AliasAnalysis(p.f)
    assert aliases.may_write(p.clear, buffer) and not aliases.may_write(p.clear, p.other)
    assert analysis.ConstantPropagation(p.f).constant(p.double).value == 42


@pytest.mark.parametrize("in_pass", [False, True])
def test_a_callback_is_no_edit(in_pass):
    def ask(*_):
        constants, aliases = analysis.ConstantPropagation(p.f), analysis.AliasAnalysis(p.f)
        constants.constant(p.double)
        asked.clear()
        for _ in range(3):
            constants.constant(p.double)
            aliases.may_write(p.clear, p.other)
            analysis.memory_effects(p.clear)
        counts.append((asked.count("fold"), asked.count("effects")))

    asked, counts = [], []
    p = program(lambda kind, _: asked.append(kind))
    passes = PassManager()
    passes.add(ask)
    passes.run(p.module) if in_pass else ask()
    assert counts == [(0, 6)]


QUERIES = {
    "effects": lambda p: analysis.memory_effects(p.clear),
    "verify": lambda p: analysis.Liveness(p.f),
    "fold": lambda p: analysis.ConstantPropagation(p.f).constant(p.double),
}


@pytest.mark.parametrize("kind", QUERIES)
@pytest.mark.parametrize(
    ("misuse", "error"),
    [(lambda p: 1 / 0, ZeroDivisionError), (lambda p: p.f.erase(), RuntimeError)],
    ids=["raises", "erases"],
)
def test_a_callback_that_misbehaves(kind, misuse, error):
    armed = []
    p = program(lambda asked, _: armed and asked == kind and misuse(armed[0]))
    p.c.attributes["edited"] = ir.UnitAttr.get()
    armed.append(p)
    with pytest.raises(error):
        QUERIES[kind](p)
    armed.clear()
    assert p.module.operation.verify()


def test_a_thread_that_starts_a_pass_manager_while_another_verifies_its_input():
    def hook(kind, _):
        if other and kind == "verify" and not other[0].ident:
            other[0].start()
            other[0].join(0.1)
            waited.append(other[0].is_alive())

    other, waited = [], []
    first, second = program(hook), parse(SOURCE)
    first.c.attributes["edited"] = ir.UnitAttr.get()
    passes = PassManager.parse("builtin.module(canonicalize)")
    other.append(threading.Thread(target=passes.run, args=[second.module]))
    passes.run(first.module)
    other.pop().join()
    assert waited == [True]
    assert "own.double" not in str(first.module) + str(second.module)


def test_a_folder_cannot_edit_what_is_being_analyzed():
    def edit(kind, _):
        if kind == "fold":
            p.c.attributes["value"] = ir.IntegerAttr.get(p.c.result.type, 1)

    p = program(edit)
    with pytest.raises(RuntimeError, match="while an analysis is working on its IR"):
        analysis.ConstantPropagation(p.f)
    assert p.c.attributes["value"].value == 21
