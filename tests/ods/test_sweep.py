"""No op can be made to crash: not its constructor, its accessors, its verifier or its printer."""

import contextlib
import random

import pytest

from mlir import ir
from ods_support import BINDINGS, Supplies, ops_of

REFUSALS = (ir.MLIRError, RuntimeError, TypeError, ValueError, OverflowError)


def exercise(cls, arguments, supplies):
    """Returns whether the op could be built. If not, nothing may be left of it."""
    before = len(supplies.entry.operations)
    try:
        view = cls(**arguments, ip=supplies.ip)
    except REFUSALS:
        assert len(supplies.entry.operations) == before
        return False
    for name, value in vars(cls).items():
        if isinstance(value, property):
            with contextlib.suppress(KeyError):
                getattr(view, name)
    op = view.operation
    with contextlib.suppress(ir.MLIRError):
        op.verify()
    assert op.name in op.get_asm(print_generic_op_form=True, use_local_scope=True)
    with contextlib.suppress(ValueError):
        ir.InferShapedTypeOpInterface(op).inferReturnTypeComponents(
            list(op.operands),
            ir.DictAttr.get({name: op.attributes[name] for name in op.attributes}),
        )
    op.erase()
    return True


@pytest.mark.parametrize("binding", BINDINGS, ids=lambda binding: binding.stem)
def test_fitting_and_unfitting_arguments(context, binding):
    binding.generated("enum")
    supplies, generator = Supplies(), random.Random(binding.stem)
    with ir.Context():
        foreign = Supplies()
    erased = ir.Operation.create("ub.poison", [supplies.types[0]], ip=supplies.ip)
    junk = [None, -1, 2**70, 1.5, "x", b"", object(), [None], [[]], {}, supplies.module]
    junk += [supplies.values[0], supplies.types[0], supplies.entry, *supplies.any_attributes[::7]]
    junk += [foreign.values[0], foreign.values, foreign.types[0], foreign.any_attributes[0]]
    stale = [erased, erased.result, [erased.result]]
    erased.erase()

    built = 0
    for op in ops_of(binding):
        cls = getattr(binding.generated(), op.class_name)
        for trial in range(8):
            built += exercise(cls, supplies.arguments(op, generator, mixed=trial % 2), supplies)
        arguments = supplies.arguments(op, generator)
        for member in op.members:
            if member.parameter not in arguments:
                continue
            exercise(cls, {**arguments, member.parameter: generator.choice(junk)}, supplies)
            if member.kind == "operand":
                with pytest.raises(REFUSALS):
                    cls(**{**arguments, member.parameter: generator.choice(stale)}, ip=supplies.ip)
    assert built >= len(ops_of(binding))
