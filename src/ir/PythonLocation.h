// Locations that point at the Python code that is running.

#pragma once

#include "context/Context.h"

#include "mlir/IR/Location.h"

namespace keel {

enum class OnExplicitAction { UseExplicit, UseTraceback };
enum class CurrentLocAction { Fallback, NameLocWrap };

/// What ir.loc_tracebacks has set.
inline struct TracebackSettings {
  bool enabled = false;
  OnExplicitAction onExplicit = OnExplicitAction::UseExplicit;
  CurrentLocAction onCurrent = CurrentLocAction::Fallback;
} tracebacks;

/// Its whole traceback under ir.loc_tracebacks, and otherwise one line.
mlir::Location pythonLocation(Context &context);

} // namespace keel
