#pragma once

#include "python/Errors.h"

namespace keel {

inline nb::bytes toBytes(llvm::StringRef data) { return nb::bytes(data.data(), data.size()); }

} // namespace keel
