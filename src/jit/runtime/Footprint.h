// The bytes that a strided array occupies.

#pragma once

#include "llvm/ADT/SmallVector.h"

#include <cstdint>

namespace keel::jit {

struct Footprint {
  struct Dimension {
    int64_t size;
    /// In bytes.
    int64_t stride;
  };

  /// The address of the element whose indices are all 0.
  intptr_t origin;
  int64_t elementBytes;
  llvm::SmallVector<Dimension, 4> dimensions;

  static Footprint ofDescriptor(int64_t rank, const int64_t *descriptor, int64_t elementBytes);

  /// The first byte and the one after the last. They are equal if there is no element.
  std::pair<intptr_t, intptr_t> span() const;
  /// Whether the elements lie in row-major order, without gaps.
  bool isDense() const;
  bool spanOverlaps(const Footprint &other) const;

  // Where the strides do not settle these, they take time in proportion to the elements.
  bool overlaps(const Footprint &other) const;
  bool overlapsItself() const;
};

} // namespace keel::jit
