"""Handles with methods, and decorators that build a transform op's body from a function.

Once this module is imported, every value of a transform type comes back as a `Handle`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Self, TypeAlias, TypeVar

from .... import ir
from ...._reexports import reexport as _reexport
from ....extras.meta import region_op
from ... import _transform_ops_gen as _gen
from ... import transform
from ..._building import Transaction
from .. import (
    AnyOpType,
    AnyParamType,
    AnyValueType,
    ApplyPatternsOp,
    NamedSequenceOp,
    OperationType,
    ParamType,
    YieldOp,
    structured,
)
from .. import SequenceOp as SequenceOp
from .._arguments import any_op

_OpName: TypeAlias = str | type[ir.OpView]
_Child = TypeVar("_Child", bound="Handle")


class Handle(ir.Value):
    """A transform value that knows the handle it came from and those that came from it."""

    def __init__(
        self,
        v: ir.Value,
        *,
        parent: Handle | None = None,
        children: Sequence[Handle] | None = None,
    ) -> None:
        super().__init__(v)
        self.parent = parent
        self.children = list(children or ())

    def _derive(self, kind: type[_Child], op: ir.OpView) -> _Child:
        child = kind(op.results[0], parent=self)
        self.children.append(child)
        return child


class OpHandle(Handle):
    """A handle to payload ops."""

    def get_result(self, indices: Sequence[int] = (0,)) -> ValueHandle:
        """Returns a handle to the results at `indices` of each op."""
        op = transform.GetResultOp(AnyValueType.get(self.context), self, list(indices))
        return self._derive(ValueHandle, op)

    def match_ops(
        self, ops: _OpName | structured.MatchInterfaceEnum | Sequence[_OpName]
    ) -> OpHandle:
        """Finds nested ops by name, by class or by an interface such as "LinalgOp"."""
        if isinstance(ops, str) and ops in structured.MatchInterfaceEnum.__members__:
            ops = structured.MatchInterfaceEnum[ops]
        if isinstance(ops, structured.MatchInterfaceEnum):
            match = structured.MatchOp(any_op(self), self, interface=ops)
        elif isinstance(ops, str | type):
            name = _name_of(ops)
            match = structured.MatchOp(OperationType.get(name, self.context), self, ops=[name])
        else:
            match = structured.MatchOp(any_op(self), self, ops=[_name_of(op) for op in ops])
        return self._derive(OpHandle, match)

    def print(self, name: str | None = None) -> Self:
        """Prints the ops when the schedule runs."""
        transform.PrintOp(target=self, name=name)
        return self


class ParamHandle(Handle):
    """A handle to attributes."""


class ValueHandle(Handle):
    """A handle to payload values."""

    def get_defining_op(self) -> OpHandle:
        return self._derive(OpHandle, transform.GetDefiningOp(any_op(self), self))


ir.register_value_caster(AnyOpType.static_typeid)(OpHandle)
ir.register_value_caster(OperationType.static_typeid)(OpHandle)
ir.register_value_caster(AnyParamType.static_typeid)(ParamHandle)
ir.register_value_caster(ParamType.static_typeid)(ParamHandle)
ir.register_value_caster(AnyValueType.static_typeid)(ValueHandle)


def _name_of(op: _OpName) -> str:
    return op if isinstance(op, str) else op.OPERATION_NAME


def constant_param(value: ir.Attribute | int) -> ParamHandle:
    """Returns a parameter that holds `value`. An int becomes an i64."""
    if isinstance(value, int):
        value = ir.IntegerAttr.get(ir.IntegerType.get_signless(64), value)
    param_type: ir.Type = AnyParamType.get(value.context)
    if isinstance(value, ir.IntegerAttr) and isinstance(value.type, ir.IntegerType):
        param_type = ParamType.get(value.type, value.context)
    return ParamHandle(transform.ParamConstantOp(param_type, value).param)


def insert_transform_script(
    block_or_insertion_point: ir.Block | ir.InsertionPoint,
    script: Callable[[OpHandle], None],
    dump_script: bool = False,
) -> None:
    """Builds the sequence `__transform_main` by calling `script` with a handle to the payload.

    In a block, the sequence comes first.
    """
    ip = block_or_insertion_point
    if isinstance(ip, ir.Block):
        ip = ir.InsertionPoint.at_block_begin(ip)
    with ip.block.owner.context, ir.Location.unknown(), Transaction() as transaction:
        main = NamedSequenceOp("__transform_main", [AnyOpType.get()], [], ip=ip)
        with ir.InsertionPoint(transaction.add(main).body):
            script(OpHandle(main.bodyTarget))
            YieldOp()
    if dump_script:
        print(main)


# This one takes the generated signature: (results, mode, extra_bindings, root=None).
sequence = region_op(_gen.SequenceOp, terminator=YieldOp)
named_sequence = region_op(NamedSequenceOp, terminator=YieldOp)
apply_patterns = region_op(ApplyPatternsOp)

_reexport(globals())
