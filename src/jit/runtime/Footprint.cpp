#include "jit/runtime/Footprint.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"

#include <vector>

namespace keel::jit {
namespace {

using Dimension = Footprint::Dimension;

/// Calls `visit` with the address of each element, until that returns true.
bool anyElement(intptr_t address, llvm::ArrayRef<Dimension> dimensions,
                llvm::function_ref<bool(intptr_t)> visit) {
  if (dimensions.empty())
    return visit(address);
  auto [size, stride] = dimensions.front();
  return llvm::any_of(llvm::seq(stride ? size : 1), [&](int64_t index) {
    return anyElement(address + index * stride, dimensions.drop_front(), visit);
  });
}

std::vector<intptr_t> sortedAddresses(const Footprint &footprint) {
  std::vector<intptr_t> addresses;
  anyElement(footprint.origin, footprint.dimensions, [&](intptr_t address) {
    addresses.push_back(address);
    return false;
  });
  llvm::sort(addresses);
  return addresses;
}

} // namespace

Footprint Footprint::ofDescriptor(int64_t rank, const int64_t *descriptor, int64_t elementBytes) {
  const int64_t *sizes = descriptor + 3, *strides = sizes + rank;
  // Nothing bounds the offset or a stride that no element uses.
  auto inBytes = [&](int64_t count) { return int64_t(uint64_t(count) * elementBytes); };
  Footprint footprint{intptr_t(uint64_t(descriptor[1]) + inBytes(descriptor[2])), elementBytes, {}};
  for (int64_t dimension : llvm::seq(rank))
    footprint.dimensions.push_back({sizes[dimension], inBytes(strides[dimension])});
  return footprint;
}

std::pair<intptr_t, intptr_t> Footprint::span() const {
  if (llvm::any_of(dimensions, [](Dimension dimension) { return dimension.size == 0; }))
    return {0, 0};
  intptr_t first = origin, last = origin;
  for (auto [size, stride] : dimensions)
    (stride < 0 ? first : last) += (size - 1) * stride;
  return {first, last + elementBytes};
}

bool Footprint::isDense() const {
  int64_t bytes = elementBytes;
  for (auto [size, stride] : llvm::reverse(dimensions)) {
    if (size != 1 && stride != bytes)
      return false;
    bytes *= size;
  }
  return true;
}

bool Footprint::spanOverlaps(const Footprint &other) const {
  auto [first, end] = span();
  auto [otherFirst, otherEnd] = other.span();
  return first < otherEnd && otherFirst < end;
}

bool Footprint::overlaps(const Footprint &other) const {
  if (!spanOverlaps(other))
    return false;
  if (origin == other.origin || (isDense() && other.isDense()))
    return true;
  std::vector<intptr_t> addresses = sortedAddresses(*this);
  return anyElement(other.origin, other.dimensions, [&](intptr_t address) {
    auto next = llvm::upper_bound(addresses, address - elementBytes);
    return next != addresses.end() && *next < address + other.elementBytes;
  });
}

bool Footprint::overlapsItself() const {
  llvm::SmallVector<Dimension, 4> moving;
  for (auto [size, stride] : dimensions) {
    if (size == 0)
      return false;
    if (size > 1)
      moving.push_back({size, std::abs(stride)});
  }
  llvm::sort(moving, [](Dimension a, Dimension b) { return a.stride < b.stride; });
  int64_t reach = elementBytes, bytes = elementBytes;
  bool nested = true;
  for (auto [size, stride] : moving) {
    nested &= stride >= reach;
    reach += (size - 1) * stride;
    if (__builtin_mul_overflow(bytes, size, &bytes) || bytes > reach)
      return true;
  }
  if (nested)
    return false;
  std::vector<intptr_t> addresses = sortedAddresses(*this);
  return std::ranges::adjacent_find(addresses, [&](intptr_t a, intptr_t b) {
           return b - a < elementBytes;
         }) != addresses.end();
}

} // namespace keel::jit
