"""Traits, walks by class, and comparing ops by their structure."""

import types

import pytest

from ir_support import SAMPLE, entry, names
from mlir import ir
from mlir.dialects import arith, builtin, func, scf

Flags = ir.OperationEquivalenceFlags


@pytest.mark.parametrize(
    ("cls", "trait"),
    [
        (func.ReturnOp, ir.IsTerminatorTrait),
        (builtin.ModuleOp, ir.NoTerminatorTrait),
        (func.FuncOp, ir.IsIsolatedFromAboveTrait),
        (scf.ForOp, ir.RecursiveMemoryEffectsTrait),
    ],
)
def test_traits_of_a_class(cls, trait):
    assert issubclass(trait, ir.DynamicOpTrait)
    with ir.Context():
        assert cls.has_trait(trait)
    assert not arith.AddIOp.has_trait(trait, context=ir.Context())


def test_traits_of_an_op_need_no_current_context():
    *_, product, end = entry(ir.Module.parse(SAMPLE, ir.Context()))
    for op in end, end.operation, ir.OpView(end):
        assert op.has_trait(ir.IsTerminatorTrait)
    assert not product.has_trait(ir.IsTerminatorTrait)
    for wrong in int, ir.DynamicOpTrait, "IsTerminator":
        with pytest.raises(TypeError, match="trait_cls must be the class of a trait"):
            end.has_trait(wrong)


def test_walks_by_class(context):
    module, seen = ir.Module.parse(SAMPLE), []
    _, add, *_ = entry(module)
    module.operation.walk(
        lambda op: seen.append(op) or ir.WalkResult.ADVANCE, op_class=arith.AddIOp
    )
    assert seen == ir.get_ops_of_type(module, arith.AddIOp) == [add]
    assert names(ir.get_ops_of_type(module))[-2:] == ["func.func", "builtin.module"]
    assert ir.get_ops_of_type(add, ir.OpView) == [add]
    assert ir.get_parent_of_type(add, builtin.ModuleOp) == module.operation
    assert ir.get_parent_of_type(add, arith.AddIOp) is None
    with pytest.raises(TypeError, match="op_class must be a subclass of OpView"):
        ir.get_parent_of_type(add, int)


@pytest.mark.parametrize(
    ("old", "new", "ignoring"),
    [
        ("func.func", "\nfunc.func", Flags.NONE),
        ("%sum, %b", "%sum, %b {t.x}", Flags.IGNORE_DISCARDABLE_ATTRS),
        ("41", "42", Flags.IGNORE_PROPERTIES),
    ],
)
def test_equivalence_under_flags(context, old, new, ignoring):
    one, other = (ir.Operation.parse(text) for text in (SAMPLE, SAMPLE.replace(old, new)))
    assert one.is_structurally_equivalent(one.clone())
    assert not one.is_structurally_equivalent(other, Flags.IGNORE_LOCATIONS if ignoring else 0)
    flags = ignoring | Flags.IGNORE_LOCATIONS
    assert one.is_structurally_equivalent(other, flags)
    assert one.structural_hash(flags) == other.structural_hash(flags)


def test_equivalence_of_commuted_operands(context):
    one, other = (ir.Operation.parse(t) for t in (SAMPLE, SAMPLE.replace("%a, %b", "%b, %a")))
    assert one.is_structurally_equivalent(other)
    assert not one.is_structurally_equivalent(other, Flags.IGNORE_COMMUTATIVITY)
    assert one.is_structurally_equivalent(one.clone(), Flags.IGNORE_COMMUTATIVITY)
    _, add, product, _ = one.entry_block
    assert add.structural_hash() != product.structural_hash()
    with pytest.raises(ValueError, match="flags is 16"):
        one.structural_hash(16)


@pytest.mark.parametrize(
    "cls", [ir.IntegerType, ir.StringAttr, ir.NameLoc, ir.OpOperandList, ir.OpResultList, ir.Value]
)
def test_classes_take_subscripts(cls):
    alias = cls[1, ir.F32Type[()]]
    assert isinstance(alias, types.GenericAlias)
    assert (alias.__origin__, alias.__args__) == (cls, (1, ir.F32Type[()]))
