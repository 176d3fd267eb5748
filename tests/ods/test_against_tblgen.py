"""Every generated class, function, accessor and enum against what mlir-tblgen generates."""

import collections
import enum
import inspect
import random
import typing

import pytest

from mlir import ir
from ods_support import BINDINGS, Supplies, ops_of, reference_enums, reference_ops

each_binding = pytest.mark.parametrize("binding", BINDINGS, ids=lambda binding: binding.stem)


def classes_in(module, base):
    return {
        name: value
        for name, value in vars(module).items()
        if isinstance(value, type)
        and issubclass(value, base)
        and value.__module__ == module.__name__
    }


def comparable(annotation):
    """The two modules have different op classes, so those count by name."""
    if typing.get_origin(annotation) is typing.Union:
        return [comparable(each) for each in typing.get_args(annotation)]
    is_op = isinstance(annotation, type) and issubclass(annotation, ir.OpView)
    return annotation.__name__ if is_op else annotation


def describe(function):
    if function is None:
        return None
    signature = inspect.signature(function)
    # mlir-tblgen annotates the parameter of a setter, but none of a builder's.
    is_builder = "loc" in signature.parameters
    parameters = [
        (each.name, each.kind, each.default, is_builder or comparable(each.annotation))
        for each in signature.parameters.values()
    ]
    return parameters, comparable(signature.return_annotation)


def accessors(cls):
    return {
        name: [describe(part) for part in (value.fget, value.fset, value.fdel)]
        for name, value in vars(cls).items()
        if isinstance(value, property)
    }


@each_binding
def test_signatures(binding):
    ours, theirs = binding.generated(), reference_ops(binding)
    assert classes_in(ours, ir.OpView).keys() == classes_in(theirs, ir.OpView).keys()
    for op in ops_of(binding):
        cls, reference = getattr(ours, op.class_name), getattr(theirs, op.class_name)
        for name in (
            "OPERATION_NAME",
            "_ODS_REGIONS",
            "_ODS_OPERAND_SEGMENTS",
            "_ODS_RESULT_SEGMENTS",
        ):
            assert getattr(cls, name) == getattr(reference, name), op.name
        assert describe(cls) == describe(reference), op.name
        function = op.function_name
        assert describe(getattr(ours, function)) == describe(getattr(theirs, function)), op.name

        # mlir-tblgen gives native properties no accessors.
        native = {member.parameter for member in op.members if member.kind == "property"}
        shared = {name: parts for name, parts in accessors(cls).items() if name not in native}
        assert shared == accessors(reference), op.name
        assert (reference.__doc__ or "").split() == [] or (
            " ".join(reference.__doc__.split()) in " ".join(cls.__doc__.split())
        ), op.name


@each_binding
def test_enums(binding):
    theirs = reference_enums(binding)
    if theirs is None:
        assert binding.stem in ("acc", "omp")
        return
    ours, references = (
        classes_in(binding.generated("enum"), enum.Enum),
        classes_in(theirs, enum.Enum),
    )
    assert ours.keys() == references.keys()
    for name, reference in references.items():
        assert issubclass(ours[name], enum.IntFlag) == issubclass(reference, enum.IntFlag)
        assert list(ours[name].__members__) == list(reference.__members__)
        for case, member in ours[name].__members__.items():
            # mlir-tblgen renumbers negative cases.
            assert member == reference[case] or member < 0
            if member.bit_count() == 1 or isinstance(member, enum.IntEnum):
                assert str(member) == str(reference[case])


def outcome(cls, arguments, supplies):
    """The text of the op and what its accessors give, or None if it cannot be built."""
    try:
        op = cls(**arguments, ip=supplies.ip)
    except (ir.MLIRError, ValueError, AttributeError, IndexError):
        return None
    parts = {}
    for name, value in vars(cls).items():
        if isinstance(value, property):
            try:
                parts[name] = plain(getattr(op, name), op.operation)
            except KeyError:
                parts[name] = KeyError
    operation = op.operation
    text = operation.get_asm(print_generic_op_form=True, use_local_scope=True)
    operation.erase()
    return text, parts


def plain(part, op):
    if isinstance(part, ir.OpOperandList | ir.OpResultList | ir.RegionSequence):
        return [plain(each, op) for each in part]
    if isinstance(part, ir.Region):
        return list(op.regions).index(part)
    # A value caster may have changed a result's class.
    if isinstance(part, ir.Value) and part in op.results:
        return op.results.index(part)
    return part


def tblgen_misbuilds(op):
    """Its constructor takes native properties for operands, loses absent segmented results, and
    has one builder for the enums of two dialects."""
    return any(
        member.kind == "property"
        or ir.AttrBuilder.contains(f"{op.name.partition('.')[0]}.{member.detail}")
        or (member.kind == "result" and member.arity == "optional" and op.result_segments)
        for member in op.members
    )


def test_both_constructors_build_the_same_ops(context):
    supplies, generator = Supplies(), random.Random(0)
    built, shapes = set(), collections.Counter()
    for binding in BINDINGS:
        binding.generated("enum")
        for op in ops_of(binding):
            if tblgen_misbuilds(op):
                continue
            for _ in range(3):
                arguments = supplies.arguments(op, generator)
                ours = outcome(getattr(binding.generated(), op.class_name), arguments, supplies)
                theirs = outcome(
                    getattr(reference_ops(binding), op.class_name), arguments, supplies
                )
                assert ours == theirs, op.name
                if ours:
                    built.add(op.name)
                    shapes.update((member.kind, member.arity) for member in op.members)
                    shapes.update([op.inference, ("segments", op.operand_segments)])

    assert len(built) > 2000
    every_shape = {
        (member.kind, member.arity)
        for binding in BINDINGS
        for op in ops_of(binding)
        for member in op.members
        if member.kind != "property"
    }
    assert every_shape | {"none", "sources", "interface", ("segments", True)} <= shapes.keys()
