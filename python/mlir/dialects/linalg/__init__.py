"""The linalg dialect: its ops, their builders and OpDSL, which loads on first use."""

from __future__ import annotations

from ..._mlir_libs._mlirDialectsLinalg import *
from ...extras.meta import region_op as region_op
from .._linalg_ops_gen import _Dialect as _Dialect

# A type checker keeps the first binding of a name, where Python keeps the last.
# isort: off
TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._builders import *
    from .opdsl.ops.core_named_ops import *
    from .opdsl.lang import *
    from .opdsl.lang.expressions import BinaryFn as BinaryFn, TernaryFn as TernaryFn
    from .opdsl.lang.expressions import TypeFn as TypeFn, UnaryFn as UnaryFn, index as index
    from .._linalg_enum_gen import *  # type: ignore[assignment]
    from .._linalg_ops_gen import *  # type: ignore[assignment]
else:
    from ...ir import *
    from .._linalg_ops_gen import *
    from .._linalg_enum_gen import *
    from .opdsl.ops.core_named_ops import *
    from ._builders import *

    # These names are OpDSL's.
    del BinaryFn, TernaryFn, TypeFn, UnaryFn, index

    def __getattr__(name: str) -> object:
        if name == "__all__":
            return [each for each in __dir__() if not each.startswith("_")]
        if not name.startswith("_") and name in _opdsl():
            return globals().setdefault(name, _opdsl()[name])
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*(name for name in _opdsl() if not name.startswith("_")), *globals()})

    def _opdsl() -> dict[str, object]:
        from .opdsl import lang

        return {**vars(lang), "T1": lang.TV.T1, "T2": lang.TV.T2, "Batch": lang.S.Batch}
