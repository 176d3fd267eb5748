// ir.OpAdaptor: an op's accessors over other operands than its own.

#pragma once

#include "lifetime/Refs.h"
#include "ods/Spec.h"

namespace keel::ods {

/// The `Adaptor` member of the op class of `spec`. It makes the adaptor class when first read.
nb::object lazyAdaptorClass(const OpSpec &spec, nb::handle moduleName);

/// An instance of the `Adaptor` of the class of `op`, which is an ir.OpView.
nb::object makeAdaptor(nb::handle op, nb::list operands);

void bindAdaptors(nb::module_ &root, nb::module_ &ir);

} // namespace keel::ods
