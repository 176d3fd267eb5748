"""Applies a script in the transform dialect to payload IR."""

from collections.abc import Callable

from .... import ir
from ...._mlir_libs import _mlirTransformInterpreter as _native
from ...._mlir_libs._mlirTransformInterpreter import TransformOptions as TransformOptions
from ...._reexports import reexport as _reexport
from ....ir import Operation as Operation

_Root = ir.Operation | ir.OpView | ir.Module


class TransformError(ir.MLIRError, ValueError):
    """A transform or a merge failed; ``error_diagnostics`` says why."""


def _unpack_operation(op: _Root) -> ir.Operation:
    return op.operation


def _run(native: Callable[..., None], *arguments: object) -> None:
    try:
        native(*arguments)
    except ir.MLIRError as error:
        if error.__traceback__ and error.__traceback__.tb_next:
            raise  # A callback's own.
        raise TransformError(error.message, error.error_diagnostics) from None


def apply_named_sequence(
    payload_root: _Root,
    transform_root: _Root,
    transform_module: _Root,
    transform_options: TransformOptions | None = None,
) -> None:
    """Runs ``transform_root``, usually a named sequence, with ``payload_root`` as its argument.

    If ``transform_root`` is not inside ``transform_module``, that module is a library: its symbols
    are first copied in beside ``transform_root``.
    """
    _run(
        _native.apply_named_sequence,
        payload_root,
        transform_root,
        transform_module,
        transform_options,
    )


def copy_symbols_and_merge_into(target: _Root, other: _Root) -> None:
    """Copies the symbols of ``other`` into ``target``.

    A definition takes the place of its declaration, and private symbols are renamed where they
    collide. If public definitions collide, ``target`` stays as it was.
    """
    _run(_native.copy_symbols_and_merge_into, target, other)


_reexport(globals())
