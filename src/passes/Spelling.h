// Suggestions for misspelt names.

#pragma once

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringRef.h"

namespace keel {

/// The one of `names`, which must not be empty, that `name` most likely stands for.
template <typename Names>
llvm::StringRef nearest(llvm::StringRef name, const Names &names) {
  // No name is this long, and the comparison is quadratic.
  name = name.take_front(100);
  // Giving only a part of a name counts as a slip and a half.
  auto distance = [&](llvm::StringRef other) {
    unsigned asPart = other.contains_insensitive(name)
                          ? 0
                          : name.edit_distance_insensitive(other.take_front(name.size()));
    return std::min(2 * name.edit_distance_insensitive(other), 2 * asPart + 3);
  };
  return *llvm::min_element(
      names, [&](llvm::StringRef a, llvm::StringRef b) { return distance(a) < distance(b); });
}

} // namespace keel
