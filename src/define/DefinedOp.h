// What MLIR and the op constructor see of an OpModel.

#pragma once

#include "define/OpModel.h"

namespace keel::define {

/// Adds the op to `dialect`, which must not have one of that name.
mlir::OperationName registerOp(std::unique_ptr<OpModel> model, mlir::Dialect &dialect);

/// The value of a constant op that has one attribute.
mlir::Attribute constantValueOf(const OpModel &model, mlir::Operation *op);

} // namespace keel::define
