// The kernel for a nest that is a matrix product.

#pragma once

#include "jit/schedule/Contraction.h"

namespace keel::jit {

void buildProduct(KernelBuilder &builder, Nest nest, const Contraction &contraction,
                  ConstantPacker &packer);

} // namespace keel::jit
