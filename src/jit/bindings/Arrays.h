// NumPy arrays to and from memref descriptors. Only Arrays.cpp knows NumPy's C API.

#pragma once

#include "jit/lowering/Signature.h"
#include "jit/runtime/Call.h"
#include "python/Errors.h"

namespace keel::jit {

/// Call before anything else here.
void importNumPy();

/// The Python number in a NumPy scalar or an array of rank 0. Anything else is returned as it is.
nb::object unwrapNumPyScalar(nb::handle object);

/// An array that fits `parameter`: a view of `object` if possible, or for a tensor a copy.
nb::object toArray(nb::handle object, const Parameter &parameter);

nb::object copyArray(nb::handle array);
bool mayOverlap(nb::handle first, nb::handle second);

/// A ranked descriptor: two pointers, the offset, the sizes and the strides.
using Descriptor = llvm::SmallVector<int64_t, 11>;
void describeArray(nb::handle array, const Parameter &parameter, Descriptor &descriptor);
int64_t rankOf(const Descriptor &descriptor);

/// Turns the results of one call into arrays that own their memory.
class ResultArrays {
public:
  explicit ResultArrays(Call &call) : call(call) {}

  /// Takes the buffer over from the call where it can, and copies it otherwise.
  nb::object take(const ValueType &type, const void *result);

private:
  Call &call;
  llvm::SmallVector<void *, 4> taken;
};

} // namespace keel::jit
