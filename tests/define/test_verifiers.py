"""Verifiers, traits and interfaces that are attached from Python, and what they may not do."""

import gc
import threading
import weakref

import pytest

from mlir import ir
from mlir.dialects import arith, ext, func, irdl
from mlir.passmanager import PassManager


def load_checked(check=None, **keywords):
    class Own(ext.Dialect, name="own"):
        pass

    class Checked(Own.Operation, name="checked", **keywords):
        if check:
            verify_invariants = check

    Own.load()
    return Checked


def module_of(cls, count=1):
    module = ir.Module.create()
    for _ in range(count):
        cls(ip=ir.InsertionPoint(module.body))
    return module


def test_a_terminator_and_its_parent(context):
    class Loops(ext.Dialect, name="loops"):
        pass

    class Done(Loops.Operation, name="done", traits=[ir.IsTerminatorTrait]):
        def verify_invariants(self):
            return self.parent.name == "loops.forever"

    class Forever(Loops.Operation, name="forever"):
        body: ext.Region

        def verify_region_invariants(self):
            return len(self.body.blocks[0].operations) == 1

    Loops.load()
    loop = Forever()
    done = Done(ip=ir.InsertionPoint(loop.body.blocks.append()))
    assert loop.verify()
    assert done.has_trait(ir.IsTerminatorTrait)
    assert func.ReturnOp.has_trait(ir.IsTerminatorTrait)
    assert not Forever.has_trait(ir.IsTerminatorTrait)
    arith.constant(ir.IndexType.get(), 1, ip=ir.InsertionPoint(done))
    with pytest.raises(ir.MLIRError, match="'loops.forever' op was rejected by its verifier"):
        loop.verify()


def test_a_verifier_says_why(context):
    def check(op):
        op.location.emit_error("not today")
        return False

    with pytest.raises(ir.MLIRError) as raised:
        load_checked(check)().verify()
    assert [each.message for each in raised.value.error_diagnostics] == ["not today"]


@pytest.mark.parametrize(
    ("check", "error", "message"),
    [
        (lambda op: None, RuntimeError, "must return a bool, not None"),
        (lambda op: {}["key"], KeyError, "key"),
        (lambda op: op.erase(), RuntimeError, "cannot be changed while a verifier"),
        (lambda op: op.parent.erase(), RuntimeError, "cannot be changed while a verifier"),
        (
            lambda op: PassManager.parse("any(cse)").run(op.parent),
            RuntimeError,
            "cannot be changed",
        ),
    ],
)
def test_what_a_verifier_raises_reaches_the_caller(context, check, error, message):
    module = module_of(load_checked(check), 2)
    with pytest.raises(error, match=message):
        module.operation.verify()
    assert len(module.body.operations) == 2


def test_a_verifier_can_print_and_is_asked_again(context):
    seen, verdicts = [], [True]

    def check(op):
        seen.append(str(op))
        return verdicts[-1]

    module = module_of(load_checked(check, assembly_format="attr-dict"), 3)
    assert module.operation.verify()
    assert seen == ["own.checked"] * 3
    assert [str(op) for op in module.body] == ["own.checked"] * 3
    verdicts.append(False)
    with pytest.raises(ir.MLIRError):
        module.operation.verify()


def test_verifiers_run_on_the_calling_thread_of_a_parallel_pipeline(context):
    threads = []

    def check(op):
        threads.append(threading.get_ident())
        if len(threads) == 350:
            raise OverflowError
        return True

    load_checked(check)
    context.enable_multithreading(True)
    module = ir.Module.parse(
        "\n".join(
            f'func.func @f{n}() {{ "own.checked"() : () -> ()\n %0 = arith.constant 1\n return }}'
            for n in range(100)
        )
    )
    with pytest.raises(OverflowError):
        for _ in range(3):
            PassManager.parse("builtin.module(func.func(canonicalize))").run(module.operation)
    assert set(threads) == {threading.get_ident()}


def test_attaching_traits(context):
    class Named(ir.DynamicOpTrait):
        @staticmethod
        def verify_invariants(op):
            return "name" in op.attributes

    cls = load_checked()
    module = module_of(cls, 2)
    assert module.operation.verify()
    assert (Named.attach(cls), Named.attach("own.checked"), cls.has_trait(Named)) == (
        True,
        False,
        True,
    )
    with pytest.raises(ir.MLIRError, match="rejected"):
        module.operation.verify()
    assert ir.IsTerminatorTrait.attach(cls)
    assert not ir.IsTerminatorTrait.attach("func.return")
    with pytest.raises(ir.MLIRError, match="must be the last operation"):
        module.operation.verify()
    with pytest.raises(TypeError, match="needs a method verify_invariants"):
        ir.DynamicOpTrait.attach(cls)
    with pytest.raises(ValueError, match="its traits are fixed"):
        Named.attach("arith.addi")
    with pytest.raises(ValueError, match="no op 'own.other'"):
        Named.attach("own.other")
    with pytest.raises(TypeError, match="class of a trait"):
        cls.has_trait(int)


class ReadsItsOperand(ir.MemoryEffectsOpInterface):
    @staticmethod
    def get_effects(op):
        return [ir.MemoryEffectInstance(ir.MemoryEffect.Read, op.op_operands[0], stage=1)]


@pytest.mark.parametrize("origin", ["class", "irdl"])
def test_effects_and_speculation(context, origin):
    class Own(ext.Dialect, name="own"):
        pass

    class Peek(Own.Operation, name="peek"):
        memory: ext.Operand

    if origin == "class":
        Own.load()
    else:
        irdl.load_dialects(
            ir.Module.parse(
                "irdl.dialect @own { irdl.operation @peek {%0 = irdl.any\n irdl.operands(a: %0) } }"
            )
        )
    module = ir.Module.parse(
        '%0 = memref.alloc() : memref<f32>\n"own.peek"(%0) : (memref<f32>) -> ()'
    )
    alloc, peek = module.body.operations
    with pytest.raises(ValueError, match="does not implement"):
        ir.MemoryEffectsOpInterface(peek)

    ReadsItsOperand.attach("own.peek")
    ext.AlwaysSpeculatable.attach("own.peek")
    [effect] = ir.MemoryEffectsOpInterface(peek).get_effects()
    assert (effect.effect, effect.value, effect.stage) == (ir.MemoryEffect.Read, alloc.result, 1)
    assert (effect.resource, effect.parameters, effect.symbol_ref) == (
        ir.SideEffectResource.Default,
        None,
        None,
    )
    assert (
        ir.ConditionallySpeculatable(peek).getSpeculatability() == ir.Speculatability.Speculatable
    )
    assert ir.MemoryEffectsOpInterface(alloc).get_effects()[0].effect == ir.MemoryEffect.Allocate
    PassManager.parse("builtin.module(canonicalize)").run(module.operation)
    assert len(module.body.operations) == 0


def test_an_interface_is_refused_where_it_would_be_ignored(context):
    with pytest.raises(ValueError, match="implements this interface in C"):
        ReadsItsOperand.attach("memref.load")
    with pytest.raises(TypeError, match="needs a static method get_effects"):
        ir.MemoryEffectsOpInterface.attach(load_checked())


def test_an_op_whose_effects_cannot_be_had_is_kept(context):
    module = module_of(load_checked(traits=[ReadsItsOperand]))
    with pytest.raises(IndexError):
        PassManager.parse("builtin.module(canonicalize)").run(module.operation)
    assert len(module.body.operations) == 1


def test_a_class_that_holds_its_context_does_not_leak():
    def define():
        with ir.Context() as context, ir.Location.unknown():
            cls = load_checked(lambda op: context is not None)
            cls.example = module_of(cls)
            return weakref.ref(cls)

    before = ir.Context._get_live_count()
    cls = define()
    gc.collect()
    assert (cls(), ir.Context._get_live_count()) == (None, before)
