// Python numbers to and from the bytes of a scalar.

#pragma once

#include "jit/lowering/Signature.h"
#include "python/Errors.h"

namespace keel::jit {

/// Writes `parameter.element.bytes` bytes. Throws unless `object` is a number that fits.
void writeScalar(nb::handle object, const Parameter &parameter, void *to);

nb::object readScalar(Element element, const void *from);

} // namespace keel::jit
