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

[[gnu::noinline]] static Location tracedLocation(std::optional<Location> given,
                                                 std::optional<Location> entered,
                                                 const Defaults &defaults, Context *implied) {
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

Location resolveLocation(nb::handle loc, Context *implied) {
  std::optional<Location> given = loc.is_none() ? std::nullopt : unwrap<Location>(loc), entered;
  if (!given && !loc.is_none())
    throwWrongType("loc", "a Location or None", loc);
  if (given && LLVM_LIKELY(!tracebacks.enabled))
    return *given;
  const Defaults &defaults = currentDefaults();
  if (defaults.location)
    entered = Location::getFromOpaquePointer(payloadOf<Uniqued>(defaults.location).impl);
  if (LLVM_LIKELY(entered && !tracebacks.enabled))
    return *entered;
  return tracedLocation(given, entered, defaults, implied);
}

} // namespace keel
