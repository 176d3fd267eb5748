"""The `scf` dialect, with loops and branches that come with their blocks."""

from __future__ import annotations

from .._mlir_libs._mlir.ods import entry_block as _entry_block
from .._reexports import reexport as _reexport
from ..ir import *
from ..ir import Attribute, IndexType, InsertionPoint, Value
from . import _scf_ops_gen as _gen
from ._building import (
    CountedLoop,
    Transaction,
    as_index,
    as_values,
    carried_values,
    one_or_all_results,
    optional_block,
    split_indices,
)
from ._ods_common import _cext, get_default_loc_context, get_op_result_or_op_results
from ._scf_ops_gen import _Dialect
from .arith import ConstantOp as _ConstantOp
from .arith import constant as constant

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Sequence
    from typing import Any

    from ..ir import (
        ArrayAttr,
        Block,
        BlockArgumentList,
        DenseI64ArrayAttr,
        Location,
        Region,
        RegionSequence,
        Type,
    )
    from ._building import IndexLike, IndicesLike, ValueLike, ValuesLike

MYPY = False
if not MYPY:
    from ._scf_ops_gen import *


@_cext.register_operation(_Dialect, replace=True)
class ForOp(CountedLoop, _gen.ForOp):
    """A counted loop that carries `iter_args` from one iteration to the next."""

    @_cext.builders.scf_for
    def __init__(
        self,
        lower_bound: ValueLike,
        upper_bound: ValueLike,
        step: ValueLike,
        iter_args: ValuesLike | None = None,
        *,
        loc: Location | None = None,
        ip: InsertionPoint | None = None,
    ) -> None: ...


def for_(
    start: IndexLike,
    stop: IndexLike | None = None,
    step: IndexLike | None = None,
    iter_args: ValuesLike | None = None,
    *,
    loc: Location | None = None,
    ip: InsertionPoint | None = None,
) -> Iterator[Any]:
    """Like `range`, but the body of the Python loop runs once and builds an `scf.for`'s.

    Yields the induction variable or, with `iter_args`, that, the carried values and the loop's
    results. The body ends with `yield_`. An int takes the type of the other bounds, or index.
    """
    if stop is None:
        start, stop = 0, start
    bounds = (
        as_index(start, "scf.for_: start"),
        as_index(stop, "scf.for_: stop"),
        1 if step is None else as_index(step, "scf.for_: step"),
    )
    for bound in bounds:
        if not isinstance(bound, int):
            type = bound.type
            break
    else:
        type = IndexType.get(get_default_loc_context(loc))
    operands: list[Value | _ConstantOp] = []
    try:
        for bound in bounds:
            operands.append(
                _ConstantOp(type, bound, loc=loc, ip=ip) if isinstance(bound, int) else bound
            )
        lower, upper, stride = operands
        loop = ForOp(lower, upper, stride, iter_args, loc=loc, ip=ip)
    except BaseException:
        for operand in operands:
            if not isinstance(operand, Value):
                operand.erase()
        raise
    body = _entry_block(loop)
    with InsertionPoint(body):
        if loop.results:
            yield body.arguments[0], carried_values(loop.inner_iter_args), one_or_all_results(loop)
        else:
            yield body.arguments[0]


@_cext.register_operation(_Dialect, replace=True)
class InParallelOp(_gen.InParallelOp):
    """The terminator of an `scf.forall`, with an empty block."""

    def __init__(self, loc: Location | None = None, ip: InsertionPoint | None = None) -> None:
        super().__init__(loc=loc, ip=ip)
        self.region.blocks.append()

    @property
    def block(self) -> Block:
        return _entry_block(self)


def _dispatch_index_op_fold_results(ofrs: IndicesLike) -> tuple[list[Value], list[int]]:
    return split_indices(ofrs, "the bounds")


@_cext.register_operation(_Dialect, replace=True)
class ForallOp(_gen.ForallOp):
    """A parallel loop nest. Bounds and steps mix ints and values."""

    def __init__(
        self,
        lower_bounds: IndicesLike,
        upper_bounds: IndicesLike,
        steps: IndicesLike,
        shared_outs: ValuesLike | None = None,
        *,
        mapping: ArrayAttr | None = None,
        loc: Location | None = None,
        ip: InsertionPoint | None = None,
    ) -> None:
        lower, static_lower = split_indices(lower_bounds, "scf.ForallOp: lower_bounds")
        upper, static_upper = split_indices(upper_bounds, "scf.ForallOp: upper_bounds")
        step, static_step = split_indices(steps, "scf.ForallOp: steps")
        rank = len(static_lower)
        if not rank == len(static_upper) == len(static_step):
            raise ValueError(
                f"scf.ForallOp: {rank} lower bounds, {len(static_upper)} upper bounds and "
                f"{len(static_step)} steps must be equally many"
            )
        outputs = as_values(shared_outs)
        types = [output.type for output in outputs]
        super().__init__(
            types,
            lower,
            upper,
            step,
            static_lower,
            static_upper,
            static_step,
            outputs,
            mapping=mapping,
            loc=loc,
            ip=ip,
        )
        self.region.blocks.append(*[IndexType.get(self.context)] * rank, *types)

    @property
    def body(self) -> Block:
        return _entry_block(self)

    @property
    def rank(self) -> int:
        return len(self.staticLowerBound)

    @property
    def induction_variables(self) -> BlockArgumentList:
        return self.body.arguments[: self.rank]

    @property
    def inner_iter_args(self) -> BlockArgumentList:
        """The shared outputs as the body sees them."""
        return self.body.arguments[self.rank :]

    def terminator(self) -> InParallelOp:
        """The body's terminator, which is made if there is none yet."""
        ops = self.body.operations
        if len(ops) and isinstance(last := ops[-1], InParallelOp):
            return last
        return InParallelOp(ip=InsertionPoint(self.body))


@_cext.register_operation(_Dialect, replace=True)
class IfOp(_gen.IfOp):
    """A branch with an empty `then_block` and, if `has_else`, an empty `else_block`."""

    def __init__(
        self,
        cond: ValueLike,
        results_: Iterable[Type] | None = None,
        *,
        has_else: bool = False,
        loc: Location | None = None,
        ip: InsertionPoint | None = None,
    ) -> None:
        needs_else = bool(has_else)
        super().__init__(() if results_ is None else list(results_), cond, loc=loc, ip=ip)
        self.thenRegion.blocks.append()
        if needs_else:
            self.elseRegion.blocks.append()

    @property
    def then_block(self) -> Block:
        return _entry_block(self)

    @property
    def else_block(self) -> Block | None:
        return optional_block(self.elseRegion)


@_cext.register_operation(_Dialect, replace=True)
class IndexSwitchOp(_gen.IndexSwitchOp):
    """A switch with a block for the default and one for each of `cases`.

    `default_body_builder(op)` and `case_body_builder(op, position, case)` run with the insertion
    point in their block.
    """

    def __init__(
        self,
        results: Sequence[Type],
        arg: ValueLike,
        cases: Iterable[int] | DenseI64ArrayAttr,
        case_body_builder: Callable[[IndexSwitchOp, int, int], object] | None = None,
        default_body_builder: Callable[[IndexSwitchOp], object] | None = None,
        loc: Location | None = None,
        ip: InsertionPoint | None = None,
    ) -> None:
        labels = cases if isinstance(cases, Attribute) else list(cases)
        super().__init__(results, arg, labels, len(labels), loc=loc, ip=ip)
        with Transaction() as transaction:
            transaction.add(self)
            for region in self.regions:
                region.blocks.append()
            if default_body_builder is not None:
                with InsertionPoint(self.default_block):
                    default_body_builder(self)
            if case_body_builder is not None:
                for position, case in enumerate(self.cases):
                    with InsertionPoint(self.case_block(position)):
                        case_body_builder(self, position, case)

    @property
    def default_region(self) -> Region:
        return self.regions[0]

    @property
    def default_block(self) -> Block:
        return self.default_region.blocks[0]

    @property
    def case_regions(self) -> RegionSequence:
        return self.regions[1:]

    def case_region(self, i: int) -> Region:
        return self.case_regions[i]

    @property
    def case_blocks(self) -> list[Block]:
        return [region.blocks[0] for region in self.case_regions]

    def case_block(self, i: int) -> Block:
        return self.case_region(i).blocks[0]


def index_switch(
    results: Sequence[Type],
    arg: ValueLike,
    cases: Iterable[int] | DenseI64ArrayAttr,
    case_body_builder: Callable[[IndexSwitchOp, int, int], object] | None = None,
    default_body_builder: Callable[[IndexSwitchOp], object] | None = None,
    loc: Location | None = None,
    ip: InsertionPoint | None = None,
) -> Any:
    """The result or results of a new `IndexSwitchOp`, or the op if it has none."""
    op = IndexSwitchOp(results, arg, cases, case_body_builder, default_body_builder, loc, ip)
    return get_op_result_or_op_results(op)


if False:  # Only mypy reads this.
    from ._scf_ops_gen import *

_reexport(globals())
