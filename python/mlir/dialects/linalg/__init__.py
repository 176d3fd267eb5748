"""The linalg dialect: its ops, their builders and OpDSL, which loads on first use."""

from __future__ import annotations

from ..._mlir_libs._mlirDialectsLinalg import *
from ..._reexports import reexport as _reexport
from ...extras.meta import region_op as region_op
from .._linalg_ops_gen import _Dialect as _Dialect

# mypy keeps the first binding of a name, where Python and pyright keep the last.
# isort: off
MYPY = TYPE_CHECKING = False
if MYPY:
    from ._builders import *
    from .opdsl.ops.core_named_ops import *
    from .._linalg_enum_gen import *  # type: ignore[assignment]
    from .._linalg_ops_gen import *  # type: ignore[assignment]
else:
    from ...ir import *
    from .._linalg_ops_gen import *
    from .._linalg_enum_gen import *
    from .._linalg_enum_gen import _iteratortypeenum as _iteratortypeenum

    if TYPE_CHECKING:
        from .opdsl.ops.core_named_ops import *
    else:
        # These names are OpDSL's.
        del BinaryFn, TernaryFn, TypeFn, UnaryFn, index  # noqa: F821
    from ._named_ops import *
    from ._builders import *
    from ._builders import _create_matmul_like_op as _create_matmul_like_op
    from ._builders import _IteratorTypeArrayAttr as _IteratorTypeArrayAttr
del MYPY, TYPE_CHECKING

_reexport(globals())
