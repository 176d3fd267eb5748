// The context, location and insertion point that `with` blocks set. They live in a context
// variable, so each thread and each asyncio task has its own, and a task starts with those of its
// creator.

#pragma once

#include "context/Context.h"

namespace keel {

/// What one `with` block sets. It inherits the rest from the one around it, if their contexts
/// agree.
struct Defaults {
  Context *context = nullptr;
  nb::object location;
  nb::object insertionPoint;
};

/// Those of the innermost block, or empty ones. Good until Python code runs.
const Defaults &currentDefaults();

enum class DefaultKind : uint8_t { Context, Location, InsertionPoint };

/// Enters `object`, which belongs to `context`.
void enterDefault(Context &context, DefaultKind kind, nb::handle object);
/// `exceptionType` is the first argument of `__exit__`.
void exitDefault(nb::handle object, nb::handle exceptionType);

/// Makes `context` the current one for a callback, which may run outside any `with` block.
class CallbackContext {
public:
  /// What to do if the caller has entered another context.
  enum class Other : uint8_t { Keep, Replace };

  CallbackContext(Context &context, Other other);
  CallbackContext(const CallbackContext &) = delete;
  CallbackContext &operator=(const CallbackContext &) = delete;
  ~CallbackContext();

private:
  std::optional<nb::object> outer;
};

/// Call once, as the module loads.
void startDefaults();

} // namespace keel
