"""The transform dialect: its types and core ops. Each extension has a submodule."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NewType, TypeAlias

from ... import ir
from ..._mlir_libs._mlirDialectsTransform import *
from ..._mlir_libs._mlirDialectsTransform import AnyOpType as AnyOpType
from ..._reexports import reexport as _reexport
from .. import _transform_ops_gen as _gen
from .._ods_common import get_default_loc_context, get_op_results_or_values
from .._transform_enum_gen import *
from .._transform_enum_gen import FailurePropagationMode as FailurePropagationMode
from .._transform_ops_gen import _Dialect as _Dialect
from . import interpreter as interpreter
from ._arguments import (
    TARGET_CLASSES,
    BodyWithTarget,
    Integer,
    Target,
    add_body,
    function_for,
    plain_attribute,
    replace_generated,
    results_or_op,
    the_op,
    the_result,
    type_of,
)

MYPY = False
if not MYPY:  # See _building for why the generated names are imported twice.
    from ...ir import *
    from .._transform_ops_gen import *


AnyOpTypeT = NewType("AnyOpTypeT", AnyOpType)
OptionValueTypes: TypeAlias = (
    "Sequence[OptionValueTypes] | ir.Attribute | Target | str | int | float"
)


def any_op_t() -> AnyOpTypeT:
    return AnyOpTypeT(AnyOpType.get())


@ir.register_attribute_builder("ParamOperandAttr", replace=True)
def _paramOperandAttr(x: int, context: ir.Context | None) -> ir.Attribute:
    return ir.Attribute.parse(f"#transform.param_operand<index = {x:d}>", context)


@replace_generated
class CastOp(_gen.CastOp):
    """Gives the payload of `target` a handle of another type."""

    def __init__(
        self,
        result_type: ir.Type,
        target: Target,
        *,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        super().__init__(result_type, target, loc=loc, ip=ip)


@replace_generated
class ApplyPatternsOp(_gen.ApplyPatternsOp):
    """Applies the patterns that the ops in the block `patterns` name, greedily."""

    def __init__(
        self,
        target: Target,
        apply_cse: bool = False,
        max_iterations: Integer | None = None,
        max_num_rewrites: Integer | None = None,
        *,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        super().__init__(
            target,
            apply_cse=apply_cse,
            max_iterations=max_iterations,
            max_num_rewrites=max_num_rewrites,
            loc=loc,
            ip=ip,
        )
        add_body(self)

    @property
    def patterns(self) -> ir.Block:  # type: ignore[override]
        return self.regions[0].blocks[0]


@replace_generated
class ApplyRegisteredPassOp(_gen.ApplyRegisteredPassOp):
    """Runs a pass. An option is a Python value, an attribute, a parameter or a list of them."""

    def __init__(
        self,
        result: ir.Type,
        target: Target,
        pass_name: str | ir.StringAttr,
        *,
        options: Mapping[str, OptionValueTypes]
        | Mapping[ir.StringAttr, OptionValueTypes]
        | None = None,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        context = type_of(target).context
        parameters: list[Target] = []

        def convert(value: OptionValueTypes) -> ir.Attribute:
            if isinstance(value, TARGET_CLASSES):
                parameters.append(value)
                return _paramOperandAttr(len(parameters) - 1, context)
            if isinstance(value, Sequence) and not isinstance(value, str | ir.Attribute):
                return ir.ArrayAttr.get([convert(element) for element in value], context)
            return plain_attribute(value, context)

        converted = {
            name.value if isinstance(name, ir.StringAttr) else name: convert(value)
            for name, value in (options or {}).items()
        }
        super().__init__(
            result,
            target,
            pass_name,
            parameters,
            options=ir.DictAttr.get(converted, context),
            loc=loc,
            ip=ip,
        )


@replace_generated
class ForeachOp(_gen.ForeachOp):
    """Runs `body` once for each element of the payloads of `targets`."""

    def __init__(
        self,
        results: Sequence[ir.Type],
        targets: Sequence[Target] | ir.Operation | ir.OpView,
        *,
        with_zip_shortest: bool | None = False,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        super().__init__(results, targets, with_zip_shortest=with_zip_shortest, loc=loc, ip=ip)
        add_body(self, (target.type for target in self.targets))

    @property
    def body(self) -> ir.Block:  # type: ignore[override]
        return self.regions[0].blocks[0]

    @property
    def bodyTargets(self) -> ir.BlockArgumentList:
        return self.body.arguments


@replace_generated
class GetParentOp(_gen.GetParentOp):
    """Finds the closest ancestor of each target that meets the given conditions."""

    def __init__(
        self,
        result_type: ir.Type,
        target: Target,
        *,
        isolated_from_above: bool = False,
        allow_empty_results: bool = False,
        op_name: str | None = None,
        deduplicate: bool = False,
        nth_parent: int = 1,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        super().__init__(
            result_type,
            target,
            isolated_from_above=isolated_from_above,
            allow_empty_results=allow_empty_results,
            op_name=op_name,
            deduplicate=deduplicate,
            nth_parent=nth_parent,
            loc=loc,
            ip=ip,
        )


@replace_generated
class MergeHandlesOp(_gen.MergeHandlesOp):
    """Joins the payloads of `handles` in one handle."""


@replace_generated
class ReplicateOp(_gen.ReplicateOp):
    """Repeats the payload of each of `handles` once for each element of `pattern`."""

    def __init__(
        self,
        pattern: Target,
        handles: Sequence[Target] | ir.Operation | ir.OpView,
        *,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        values = get_op_results_or_values(handles)
        super().__init__([type_of(value) for value in values], pattern, values, loc=loc, ip=ip)


@replace_generated
class SequenceOp(BodyWithTarget, _gen.SequenceOp):  # type: ignore[misc]
    """Runs `body` in order. A top-level sequence takes types in place of handles."""

    def __init__(
        self,
        failure_propagation_mode: FailurePropagationMode,
        results: Sequence[ir.Type],
        target: Target | ir.Type,
        extra_bindings: Sequence[Target | ir.Type] | ir.Operation | ir.OpView | None = None,
        *,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        if isinstance(extra_bindings, (ir.Operation, ir.OpView)):
            extra_bindings = list(extra_bindings.results)
        extras = list(extra_bindings or ())
        handles = [extra for extra in extras if not isinstance(extra, ir.Type)]
        if 0 < len(handles) < len(extras):
            raise TypeError("SequenceOp: extra_bindings must be all types or all handles")
        root = None if isinstance(target, ir.Type) else target
        super().__init__(results, failure_propagation_mode, handles, root=root, loc=loc, ip=ip)
        add_body(self, (x if isinstance(x, ir.Type) else type_of(x) for x in (target, *extras)))


@replace_generated
class NamedSequenceOp(BodyWithTarget, _gen.NamedSequenceOp):  # type: ignore[misc]
    """A sequence that the interpreter or `transform.include` calls by name."""

    def __init__(
        self,
        sym_name: str | ir.StringAttr,
        input_types: Sequence[ir.Type],
        result_types: Sequence[ir.Type],
        *,
        sym_visibility: str | ir.StringAttr | None = None,
        arg_attrs: Sequence[dict[str, ir.Attribute]] | ir.ArrayAttr | None = None,
        res_attrs: Sequence[dict[str, ir.Attribute]] | ir.ArrayAttr | None = None,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        signature = ir.FunctionType.get(input_types, result_types, get_default_loc_context(loc))
        super().__init__(
            sym_name,
            ir.TypeAttr.get(signature, signature.context),
            sym_visibility=sym_visibility,
            arg_attrs=arg_attrs,
            res_attrs=res_attrs,
            loc=loc,
            ip=ip,
        )
        add_body(self, signature.inputs)

    def apply(
        self, payload: ir.Module, transform_options: interpreter.TransformOptions | None = None
    ) -> ir.Module:
        """Transforms `payload` in place and returns it."""
        module = self.operation.parent
        if module is None:
            raise ValueError("NamedSequenceOp.apply: the sequence is not inside a module")
        options = transform_options or interpreter.TransformOptions()
        interpreter.apply_named_sequence(payload, self, module, options)
        return payload


@replace_generated
class YieldOp(_gen.YieldOp):
    """Ends a sequence, and returns `operands` from it."""

    def __init__(
        self,
        operands: Sequence[Target] | ir.Operation | ir.OpView | None = None,
        *,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        super().__init__([] if operands is None else operands, loc=loc, ip=ip)


apply_patterns = function_for(ApplyPatternsOp, the_op)
apply_registered_pass = function_for(ApplyRegisteredPassOp, the_result)
cast = function_for(CastOp, the_result)
foreach = function_for(ForeachOp, results_or_op)
get_parent_op = function_for(GetParentOp, the_result)
named_sequence = function_for(NamedSequenceOp, the_op)
replicate = function_for(ReplicateOp, results_or_op)
sequence = function_for(SequenceOp, results_or_op)
yield_ = function_for(YieldOp, the_op)


if False:  # Only mypy reads this.
    from .._transform_ops_gen import *

_reexport(globals())
