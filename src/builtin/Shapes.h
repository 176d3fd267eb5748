// Shaped types, which programs make again and again.

#pragma once

#include "context/UniquerCache.h"

#include "mlir/IR/BuiltinTypes.h"

namespace keel {

/// `T::get(shape, element)`, or null if `isValid()`, which goes by those two alone, is false.
template <typename T, typename Check>
T shapedType(Context &context, llvm::ArrayRef<int64_t> shape, mlir::Type element, Check isValid) {
  struct Entry {
    mlir::Type element;
    llvm::ArrayRef<int64_t> shape;
    T type;
  };
  Entry &recent = UniquerCache<Entry, 9>::at(context, element.getAsOpaquePointer(), shape);
  if (recent.element == element && recent.shape == shape)
    return recent.type;
  if (!isValid())
    return {};
  T type = T::get(shape, element);
  recent = {element, type.getShape(), type};
  return type;
}

} // namespace keel
