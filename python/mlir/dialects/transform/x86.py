"""The ops of x86vector, under the names that they have after release 22."""

from . import x86vector as _ops
from .x86vector import *

apply_patterns_x86_sink_vector_producer_ops = _ops.apply_patterns_x86vector_sink_vector_producer_ops
apply_patterns_x86_vector_contract_bf16_to_fma = (
    _ops.apply_patterns_x86vector_vector_contract_bf16_to_fma
)
apply_patterns_x86_vector_contract_to_fma = _ops.apply_patterns_x86vector_vector_contract_to_fma
apply_patterns_x86_vector_contract_to_packed_type_dot_product = (
    _ops.apply_patterns_x86vector_vector_contract_to_packed_type_dot_product
)
