#pragma once

#include "context/Boundary.h"

namespace keel {
using DiagnosticCapture = Boundary;
bool isValid(Boundary &call, const OpRef &op);
inline bool isValid(const OpRef &op) {
  Boundary call(Context::of(op));
  bool valid = isValid(call, op);
  call.finish();
  return valid;
}
} // namespace keel
