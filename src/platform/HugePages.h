#pragma once

#include <cstddef>

namespace keel {

/// Asks for huge pages under a large buffer that is about to be filled, as NumPy does: faulting in
/// small ones takes longer than a copy.
void preferHugePages(void *buffer, size_t size);

} // namespace keel
