"""Transforms of vector ops."""

from .._later_transform_ops_gen import (
    ApplyFlattenVectorTransferOpsPatternsOp as ApplyFlattenVectorTransferOpsPatternsOp,
)
from .._later_transform_ops_gen import (
    apply_patterns_vector_flatten_vector_transfer_ops as apply_patterns_vector_flatten_vector_transfer_ops,  # noqa: E501
)
from .._vector_transform_enum_gen import *
from .._vector_transform_ops_gen import *
from .._vector_transform_ops_gen import _Dialect as _Dialect
