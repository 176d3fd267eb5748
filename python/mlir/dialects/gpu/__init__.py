"""The `gpu` dialect, with kernels and launches that take Python names and sizes."""

from __future__ import annotations

from ..._mlir_libs._mlirDialectsGPU import AsyncTokenType as AsyncTokenType
from ..._mlir_libs._mlirDialectsGPU import ObjectAttr as ObjectAttr
from ..._reexports import reexport as _reexport
from ...extras.meta import region_op
from ...ir import ArrayAttr as ArrayAttr
from ...ir import Attribute as Attribute
from ...ir import Block as Block
from ...ir import (
    DenseI32ArrayAttr,
    FunctionType,
    IndexType,
    InsertionPoint,
    StringAttr,
    TypeAttr,
    UnitAttr,
    Value,
)
from ...ir import DictAttr as DictAttr
from ...ir import Type as Type
from .. import _gpu_ops_gen as _gen
from .._building import Transaction, as_index, as_indices, as_values
from .._gpu_enum_gen import *
from .._gpu_ops_gen import _Dialect
from .._ods_common import _cext, get_default_loc_context
from ..arith import ConstantOp as _ConstantOp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, TypeAlias

    from ...ir import Context, Location, OpResult, SymbolRefAttr
    from .._building import IndicesLike, ValueLike, ValuesLike

    _Dictionaries: TypeAlias = ArrayAttr | Sequence[dict[str, Attribute]]

MYPY = False
if not MYPY:
    from .._gpu_ops_gen import *


def gpu_async_token() -> AsyncTokenType:
    return AsyncTokenType.get()


@_cext.register_operation(_Dialect, replace=True)
class GPUFuncOp(_gen.GPUFuncOp):
    """A device function. `body_builder` gets the op, inside a new entry block."""

    KERNEL_ATTR_NAME = "gpu.kernel"
    KNOWN_BLOCK_SIZE_ATTR_NAME = "known_block_size"
    KNOWN_GRID_SIZE_ATTR_NAME = "known_grid_size"
    FUNCTION_TYPE_ATTR_NAME = "function_type"
    SYM_NAME_ATTR_NAME = "sym_name"

    def __init__(
        self,
        function_type: FunctionType | TypeAttr,
        sym_name: str | StringAttr | None = None,
        arg_attrs: _Dictionaries | None = None,
        res_attrs: _Dictionaries | None = None,
        kernel: bool | None = None,
        workgroup_attrib_attrs: _Dictionaries | None = None,
        private_attrib_attrs: _Dictionaries | None = None,
        known_block_size: Sequence[int] | DenseI32ArrayAttr | None = None,
        known_grid_size: Sequence[int] | DenseI32ArrayAttr | None = None,
        loc: Location | None = None,
        ip: InsertionPoint | None = None,
        body_builder: Callable[[GPUFuncOp], object] | None = None,
    ) -> None:
        if not isinstance(sym_name, (str, StringAttr)):
            raise ValueError(f"gpu.func: sym_name must be a str or a StringAttr, not {sym_name!r}")
        if not isinstance(function_type, TypeAttr):
            function_type = TypeAttr.get(function_type)
        context = function_type.context
        super().__init__(
            function_type,
            arg_attrs=arg_attrs,
            res_attrs=res_attrs,
            workgroup_attrib_attrs=workgroup_attrib_attrs,
            private_attrib_attrs=private_attrib_attrs,
            known_block_size=_known_size("known_block_size", known_block_size, context),
            known_grid_size=_known_size("known_grid_size", known_grid_size, context),
            loc=loc,
            ip=ip,
        )
        with Transaction() as transaction:
            transaction.add(self)
            self.attributes[self.SYM_NAME_ATTR_NAME] = (
                StringAttr.get(sym_name, context) if isinstance(sym_name, str) else sym_name
            )
            if kernel:
                self.attributes[self.KERNEL_ATTR_NAME] = UnitAttr.get(context)
            if body_builder is not None:
                with InsertionPoint(self.add_entry_block()):
                    body_builder(self)

    @property
    def name(self) -> StringAttr:  # type: ignore[override]
        """The symbol's name; `operation.name` is the op's."""
        return StringAttr(self.attributes[self.SYM_NAME_ATTR_NAME])

    @property
    def is_kernel(self) -> bool:
        return self.KERNEL_ATTR_NAME in self.attributes

    @property
    def arguments(self) -> list[Type]:
        """The types of the inputs; their values are `entry_block.arguments`."""
        return list(FunctionType(self.function_type.value).inputs)

    @property
    def entry_block(self) -> Block:
        if len(self.body.blocks) == 0:
            raise RuntimeError(f"entry_block: call add_entry_block() on function {self.name} first")
        return self.body.blocks[0]

    def add_entry_block(self) -> Block:
        if len(self.body.blocks):
            raise RuntimeError(f"add_entry_block: function {self.name} already has an entry block")
        types = self.arguments
        return self.body.blocks.append(*types, arg_locs=[self.location] * len(types))


def _known_size(name: str, size: object, context: Context) -> DenseI32ArrayAttr | None:
    if size is None or isinstance(size, DenseI32ArrayAttr):
        return size
    if isinstance(size, (list, tuple, range)):
        return DenseI32ArrayAttr.get(list(size), context)
    raise ValueError(
        f"gpu.func: {name} must be a list of ints or a DenseI32ArrayAttr, not {size!r}"
    )


def _convert_literal_to_constant(value: int | ValueLike) -> ValueLike:
    index = as_index(value, "a launch size")
    return value if isinstance(index, Value) else _ConstantOp.create_index(index).result  # type: ignore[return-value]


def _launch_sizes(
    grid_size: IndicesLike,
    block_size: IndicesLike,
    transaction: Transaction,
    loc: Location | None,
    ip: InsertionPoint | None,
    cluster_size: IndicesLike | None = None,
) -> list[Value]:
    """Three operands for each size of a launch, with a new constant for each int."""
    sizes: list[int | Value] = []
    cluster = {} if cluster_size is None else {"cluster_size": cluster_size}
    for name, given in {"grid_size": grid_size, "block_size": block_size, **cluster}.items():
        xyz = as_indices(given, f"gpu launch: {name}")
        if len(xyz) != 3:
            raise ValueError(f"gpu launch: {name} needs x, y and z, not {len(xyz)} sizes")
        sizes += xyz
    return [
        size
        if isinstance(size, Value)
        else transaction.add(_ConstantOp.create_index(size, loc=loc, ip=ip)).result
        for size in sizes
    ]


def _token_type(dependencies: Sequence[Value]) -> Type | None:
    """A launch is asynchronous, and gives a token, exactly when it waits for one."""
    return AsyncTokenType.get(dependencies[0].context) if dependencies else None


@_cext.register_operation(_Dialect, replace=True)
class LaunchFuncOp(_gen.LaunchFuncOp):
    """A launch of `kernel`, named as `[module, function]`. Sizes are ints or values."""

    def __init__(
        self,
        kernel: list[str] | SymbolRefAttr,
        grid_size: IndicesLike,
        block_size: IndicesLike,
        kernel_operands: ValuesLike | None = None,
        async_dependencies: ValuesLike | None = None,
        dynamic_shared_memory_size: ValueLike | None = None,
        async_object: ValueLike | None = None,
        cluster_size: IndicesLike | None = None,
        *,
        loc: Location | None = None,
        ip: InsertionPoint | None = None,
    ) -> None:
        dependencies = as_values(async_dependencies)
        with Transaction() as transaction:
            gx, gy, gz, bx, by, bz, *cluster = _launch_sizes(
                grid_size, block_size, transaction, loc, ip, cluster_size
            )
            cx, cy, cz = cluster or (None, None, None)
            super().__init__(
                _token_type(dependencies),
                dependencies,
                kernel,
                *(gx, gy, gz, bx, by, bz),
                as_values(kernel_operands),
                clusterSizeX=cx,
                clusterSizeY=cy,
                clusterSizeZ=cz,
                dynamicSharedMemorySize=dynamic_shared_memory_size,
                asyncObject=async_object,
                loc=loc,
                ip=ip,
            )


def launch_func(
    kernel: list[str] | SymbolRefAttr,
    grid_size: IndicesLike,
    block_size: IndicesLike,
    kernel_operands: ValuesLike | None = None,
    async_dependencies: ValuesLike | None = None,
    dynamic_shared_memory_size: ValueLike | None = None,
    async_object: ValueLike | None = None,
    cluster_size: IndicesLike | None = None,
    *,
    loc: Location | None = None,
    ip: InsertionPoint | None = None,
) -> Any:
    """The token of a new `LaunchFuncOp`, or the op if it is synchronous."""
    op = LaunchFuncOp(
        kernel,
        grid_size,
        block_size,
        kernel_operands,
        async_dependencies,
        dynamic_shared_memory_size,
        async_object,
        cluster_size,
        loc=loc,
        ip=ip,
    )
    return op.result if len(op.results) else op


@_cext.register_operation(_Dialect, replace=True)
class LaunchOp(_gen.LaunchOp):
    """A launch of its own body, which gets x, y and z of: block, thread, grid size, block size."""

    def __init__(
        self,
        grid_size: IndicesLike,
        block_size: IndicesLike,
        async_dependencies: ValuesLike | None = None,
        dynamic_shared_memory_size: ValueLike | None = None,
        *,
        loc: Location | None = None,
        ip: InsertionPoint | None = None,
    ) -> None:
        dependencies = as_values(async_dependencies)
        with Transaction() as transaction:
            gx, gy, gz, bx, by, bz = _launch_sizes(grid_size, block_size, transaction, loc, ip)
            super().__init__(
                _token_type(dependencies),
                dependencies,
                *(gx, gy, gz, bx, by, bz),
                dynamicSharedMemorySize=dynamic_shared_memory_size,
                loc=loc,
                ip=ip,
            )
        self.body.blocks.append(*[IndexType.get(self.context)] * 12)


launch_ = LaunchOp
_launch = region_op(LaunchOp, terminator=lambda _: _gen.TerminatorOp())


def launch(
    grid_size: IndicesLike,
    block_size: IndicesLike,
    async_dependencies: ValuesLike | None = None,
    dynamic_shared_memory_size: ValueLike | None = None,
    *,
    loc: Location | None = None,
    ip: InsertionPoint | None = None,
) -> Callable[[Callable[..., object]], Any]:
    """Decorator: a `LaunchOp` whose body the decorated function builds."""
    with Transaction() as constants:
        sizes = _launch_sizes(grid_size, block_size, constants, loc, ip)
        fill = _launch(
            sizes[:3], sizes[3:], async_dependencies, dynamic_shared_memory_size, loc=loc, ip=ip
        )

    def decorate(body: Callable[..., object]) -> Any:
        with constants:
            return fill(body)

    return decorate


def wait(
    async_dependencies: ValuesLike | None = None,
    *,
    loc: Location | None = None,
    ip: InsertionPoint | None = None,
) -> OpResult:
    """A token that is ready when all of `async_dependencies` are."""
    token = AsyncTokenType.get(get_default_loc_context(loc))
    return _gen.WaitOp(token, as_values(async_dependencies), loc=loc, ip=ip).result


_printf = _gen.printf


def printf(
    format: str | StringAttr,
    *args: ValueLike,
    loc: Location | None = None,
    ip: InsertionPoint | None = None,
) -> _gen.PrintfOp:
    return _printf(format, args, loc=loc, ip=ip)


if False:  # Only mypy reads this.
    from .._gpu_ops_gen import *

_reexport(globals())
