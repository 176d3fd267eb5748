"""The `affine` dialect, with loops and branches that come with their blocks."""

from __future__ import annotations

from .._mlir_libs._mlir.ods import entry_block as _entry_block
from .._reexports import reexport as _reexport
from ..ir import *
from ..ir import AffineMap, AffineMapAttr, IndexType, InsertionPoint, IntegerSetAttr, Value
from . import _affine_ops_gen as _gen
from ._affine_ops_gen import _Dialect
from ._building import CountedLoop, as_index, as_values, carried_values, optional_block
from ._ods_common import _cext, get_default_loc_context

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

    from ..ir import (
        Block,
        IntegerAttr,
        IntegerSet,
        Location,
        Type,
    )
    from ._building import IndexLike, ValuesLike

MYPY = False
if not MYPY:
    from ._affine_ops_gen import *


def _bound(
    name: str, bound: IndexLike | AffineMap, operands: ValuesLike | None, loc: Location | None
) -> tuple[AffineMapAttr, list[Value]]:
    if type(bound) is int and operands is None:
        return AffineMapAttr.get(AffineMap.get_constant(bound, get_default_loc_context(loc))), []
    values = as_values(operands)
    if isinstance(bound, AffineMap):
        map = bound
    elif isinstance(index := as_index(bound, f"affine.for: {name}, unless an AffineMap,"), Value):
        if values:
            raise ValueError(f"affine.for: {name} is a value, so it takes no {name}_operands")
        map, values = AffineMap.get_identity(1, index.context), [index]
    else:
        map = AffineMap.get_constant(index, get_default_loc_context(loc))
    if len(values) != map.n_inputs:
        raise ValueError(
            f"affine.for: {name} {map} takes {map.n_inputs} {name}_operands, not {len(values)}"
        )
    return AffineMapAttr.get(map), values


@_cext.register_operation(_Dialect, replace=True)
class AffineForOp(CountedLoop, _gen.AffineForOp):
    """A loop whose bounds are each an int, a value, or an affine map with its operands."""

    def __init__(
        self,
        lower_bound: IndexLike | AffineMap,
        upper_bound: IndexLike | AffineMap,
        step: int | IntegerAttr | None = None,
        iter_args: ValuesLike | None = None,
        *,
        lower_bound_operands: ValuesLike | None = None,
        upper_bound_operands: ValuesLike | None = None,
        loc: Location | None = None,
        ip: InsertionPoint | None = None,
    ) -> None:
        lower, lower_operands = _bound("lower_bound", lower_bound, lower_bound_operands, loc)
        upper, upper_operands = _bound("upper_bound", upper_bound, upper_bound_operands, loc)
        stride = 1 if step is None else as_index(step, "affine.for: step")
        if isinstance(stride, Value):
            raise TypeError("affine.for: step must be an int, not a value")
        # The verifier accepts such a loop, which never ends and whose text does not parse.
        if stride <= 0:
            raise ValueError(f"affine.for: step must be positive, not {stride}")
        carried = as_values(iter_args)
        types = [value.type for value in carried]
        super().__init__(
            types, lower_operands, upper_operands, carried, lower, upper, stride, loc=loc, ip=ip
        )
        self.region.blocks.append(IndexType.get(self.context), *types)


def for_(
    start: IndexLike | AffineMap,
    stop: IndexLike | AffineMap,
    step: int | IntegerAttr | None = None,
    iter_args: ValuesLike | None = None,
    *,
    loc: Location | None = None,
    ip: InsertionPoint | None = None,
) -> Iterator[Any]:
    """The body of the Python loop runs once and builds an `affine.for`'s, ending with `yield_`.

    Yields the induction variable or, with `iter_args`, that and the carried values.
    """
    loop = AffineForOp(start, stop, step, iter_args, loc=loc, ip=ip)
    with InsertionPoint(loop.body):
        if len(loop.results) == 0:
            yield loop.induction_variable
        else:
            yield loop.induction_variable, carried_values(loop.inner_iter_args)


@_cext.register_operation(_Dialect, replace=True)
class AffineIfOp(_gen.AffineIfOp):
    """A branch on whether `cond_operands` lie in the set `cond`."""

    def __init__(
        self,
        cond: IntegerSet,
        results_: Iterable[Type] | None = None,
        *,
        cond_operands: ValuesLike | None = None,
        has_else: bool = False,
        loc: Location | None = None,
        ip: InsertionPoint | None = None,
    ) -> None:
        condition = IntegerSetAttr.get(cond)
        operands = as_values(cond_operands)
        if len(operands) != cond.n_inputs:
            raise ValueError(
                f"affine.if: {cond} takes {cond.n_inputs} cond_operands, not {len(operands)}"
            )
        types = [] if results_ is None else list(results_)
        blocks = 2 if has_else else 1
        super().__init__(types, operands, condition, loc=loc, ip=ip)
        for index in range(blocks):
            self.regions[index].blocks.append()

    @property
    def then_block(self) -> Block:
        return _entry_block(self)

    @property
    def else_block(self) -> Block | None:
        return optional_block(self.elseRegion)


if False:  # Only mypy reads this.
    from ._affine_ops_gen import *

_reexport(globals())
