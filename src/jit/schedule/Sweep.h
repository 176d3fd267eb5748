// The kernel for any nest: one pass over its points, with vectors along the loop that suits them.

#pragma once

#include "jit/schedule/Packing.h"

namespace keel::jit {

void buildSweep(KernelBuilder &builder, Nest nest, ConstantPacker &packer);

} // namespace keel::jit
