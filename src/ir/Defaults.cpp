#include "ir/Defaults.h"

using namespace mlir;

namespace keel {

const Position *resolvePosition(nb::handle ip) {
  if (ip.is_none()) {
    const nb::object &current = currentDefaults().insertionPoint;
    return current ? &payloadOf<Position>(current) : nullptr;
  }
  if (ip.is(nb::handle(Py_False)))
    return nullptr;
  const auto *position = payloadIf<Position>(ip, classes.insertionPoint);
  if (!position)
    throwWrongType("ip", "an InsertionPoint, None or False", ip);
  return position;
}

Location resolveLocation(nb::handle loc, Context *implied) {
  if (!loc.is_none()) {
    std::optional<Location> given = unwrap<Location>(loc);
    if (!given)
      throwWrongType("loc", "a Location or None", loc);
    return *given;
  }
  const Defaults &defaults = currentDefaults();
  if (LLVM_LIKELY(defaults.location && !locationTracebacks))
    return Location::getFromOpaquePointer(payloadOf<Uniqued>(defaults.location).impl);
  Context *context = defaults.context ? defaults.context : implied;
  if (!context)
    throwRuntimeError(
        "a Location or a Context is needed: pass loc=, or call this in `with Context():`");
  return pythonLocation(*context);
}

} // namespace keel
