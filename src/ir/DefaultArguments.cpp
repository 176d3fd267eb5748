#include "ir/DefaultArguments.h"

#include "context/Nesting.h"
#include "ir/PythonLocation.h"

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

/// `inner`, inside the names that `outer` starts with.
static Location wrapInNames(Location outer, Location inner) {
  auto named = dyn_cast<NameLoc>(outer);
  if (!named || outer.getContext() != inner.getContext())
    return inner;
  NameLoc wrapped = NameLoc::get(named.getName(), wrapInNames(named.getChildLoc(), inner));
  checkNesting(wrapped);
  return wrapped;
}

static Location enteredLocation(const Defaults &defaults) {
  return Location::getFromOpaquePointer(payloadOf<Uniqued>(defaults.location).impl);
}

[[gnu::noinline]] static Location tracedLocation(std::optional<Location> given,
                                                 const Defaults &defaults, Context *implied) {
  // The garbage collector may run below, and `defaults` go.
  auto entered = defaults.location ? std::optional(enteredLocation(defaults)) : std::nullopt;
  Context *context = given              ? &Context::of(given->getContext())
                     : defaults.context ? defaults.context
                                        : implied;
  if (!context)
    throwRuntimeError(
        "a Location or a Context is needed: pass loc=, or call this in `with Context():`");
  Location location = given && tracebacks.onExplicit == OnExplicitAction::UseExplicit
                          ? *given
                          : pythonLocation(*context);
  bool wraps = entered && tracebacks.onCurrent == CurrentLocAction::NameLocWrap;
  return wraps ? wrapInNames(*entered, location) : location;
}

Location defaultLocation(const Defaults &defaults, Context *implied) {
  if (LLVM_LIKELY(defaults.location && !tracebacks.enabled))
    return enteredLocation(defaults);
  return tracedLocation(std::nullopt, defaults, implied);
}

Location resolveLocation(nb::handle loc, Context *implied) {
  if (loc.is_none())
    return defaultLocation(currentDefaults(), implied);
  std::optional<Location> given = unwrap<Location>(loc);
  if (!given)
    throwWrongType("loc", "a Location or None", loc);
  return LLVM_LIKELY(!tracebacks.enabled) ? *given
                                          : tracedLocation(given, currentDefaults(), implied);
}

} // namespace keel
