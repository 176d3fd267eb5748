"""Builds structured ops from operands. Maps, loops and bodies of named ops come from MLIR."""

from __future__ import annotations

import operator

from ... import ir
from ..._mlir_libs._mlir import linalg as _native
from .. import _linalg_ops_gen as _gen
from .._building import as_values, one_or_all_results
from .._linalg_enum_gen import TypeFn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Any, Protocol, TypeAlias

    from .._building import ValuesLike

    class _OpDslFunction(Protocol):
        fn_name: str

    Cast: TypeAlias = _OpDslFunction | TypeFn | ir.Attribute


def inputs_of(ins: Iterable[ValuesLike]) -> list[ir.Value]:
    """Flattens positional inputs, among which an op stands for one value."""
    values: list[ir.Value] = []
    for each in ins:
        if isinstance(each, ir.Value):
            values.append(each)
        elif isinstance(each, (ir.Operation, ir.OpView)):
            values += as_values([each])
        elif hasattr(each, "__iter__"):
            values += as_values(each)
        else:
            raise TypeError(f"an input must be a value, an op or a list of them, not {each!r}")
    return values


def element_type(value: ir.Value) -> ir.Type:
    """Returns the type that the body of a structured op sees for an operand."""
    type_ = value.type
    return type_.element_type if isinstance(type_, (ir.RankedTensorType, ir.MemRefType)) else type_


def rank(value: ir.Value) -> int:
    type_ = value.type
    return type_.rank if isinstance(type_, (ir.RankedTensorType, ir.MemRefType)) else 0


def elementwise_maps(operands: Sequence[ir.Value], loops: int) -> list[ir.AffineMap]:
    """Returns identity maps, but for operands of rank 0, which are broadcast."""
    context = operands[0].context
    identity = ir.AffineMap.get_identity(loops, context)
    broadcast = ir.AffineMap.get(loops, 0, [], context)
    return [identity if rank(operand) else broadcast for operand in operands]


def result_types(outputs: Iterable[ir.Value]) -> list[ir.Type]:
    return [type_ for each in outputs if isinstance(type_ := each.type, ir.RankedTensorType)]


def check_or_erase(op: ir.OpView, operand_names: list[str] | None = None, call: str = "") -> None:
    """Checks a new generic whose operands have names, or completes and checks a new named op.

    What the verifier would report is left to it.
    """
    try:
        problem = (
            _native._check(op, operand_names) if operand_names else _native._complete_named(op)
        )
    except ir.MLIRError as error:
        problem = "; ".join(each.message for each in error.error_diagnostics) or error.message
    if problem:
        call = call or op.operation.name
        op.erase()
        raise ValueError(f"{call}: {problem}")


def sole_output(op_class: Any, outs: ValuesLike) -> ir.Value:
    outputs = as_values(outs)
    if len(outputs) != 1:
        raise ValueError(f"{op_class.OPERATION_NAME}: expected 1 value in outs, got {len(outputs)}")
    return outputs[0]


def place_of(op: ir.OpView) -> Any:
    """Returns the `ip` argument that puts a new op beside `op`."""
    return op.operation.attached and ir.InsertionPoint(op)


def generalize(op: ir.OpView) -> ir.OpView:
    """Replaces a new named op, which has no users yet, with the equal `linalg.generic`."""
    operands = list(op.operands)
    maps, iterators = _native._get_loops(op)
    generic = _gen.GenericOp(
        [result.type for result in op.results],
        operands[:-1],
        operands[-1:],
        maps,
        iterators,
        loc=op.location,
        ip=place_of(op),
    )
    op.regions[0].blocks[0].append_to(generic.regions[0])
    op.erase()
    return generic


def build_named(
    op_class: Any,
    ins: Iterable[ValuesLike],
    outs: ValuesLike,
    emit_generic: bool,
    options: dict[str, Any],
) -> ir.OpView:
    """Builds a named op whose operands are `inputs` and `outputs`. `options` go to its class."""
    output = sole_output(op_class, outs)
    for name in ("strides", "dilations"):
        if (steps := options.get(name)) is not None and not isinstance(steps, ir.Attribute):
            options[name] = steps_attribute(f"{op_class.OPERATION_NAME}: {name}", steps, output)
    results = [type_] if isinstance(type_ := output.type, ir.RankedTensorType) else []
    op: ir.OpView = op_class(results, inputs_of(ins), [output], **options)
    check_or_erase(op)
    return generalize(op) if emit_generic else op


def steps_attribute(what: str, steps: Iterable[int], output: ir.Value) -> ir.Attribute:
    numbers = [operator.index(step) for step in steps] if hasattr(steps, "__iter__") else []
    # The verifier misses some of the reads before an operand's start that a negative one makes.
    if not numbers or not all(0 <= number < 2**63 for number in numbers):
        raise ValueError(f"{what} must be a list of non-negative 64-bit integers, not {steps!r}")
    i64 = ir.IntegerType.get_signless(64, output.context)
    elements = [ir.IntegerAttr.get(i64, number) for number in numbers]
    return ir.DenseElementsAttr.get(elements, context=output.context)


class NamedOp:
    """A named op, called like one defined in OpDSL: `linalg.add(a, b, outs=[c])`."""

    def __init__(self, op_class: Any) -> None:
        self.op_class = op_class
        self.op_name = op_class.OPERATION_NAME.removeprefix("linalg.")
        self.__doc__ = op_class.__doc__
        self._defaults = {"cast": TypeFn.cast_signed} if hasattr(op_class, "cast") else {}

    def __call__(
        self,
        *ins: ValuesLike,
        outs: ValuesLike,
        emit_generic: bool = False,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
        **attributes: Iterable[int] | Cast | None,
    ) -> Any:
        """Returns the result on tensors, and an empty result list on memrefs."""
        options = {**self._defaults, **attributes, "loc": loc, "ip": ip}
        return one_or_all_results(build_named(self.op_class, ins, outs, emit_generic, options))

    def __repr__(self) -> str:
        return f"<named op linalg.{self.op_name}>"
