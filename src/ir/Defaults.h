// The context, location and insertion point that `with` blocks set for the current thread.

#pragma once

#include "ir/Handles.h"

namespace keel {

/// One `with` block. It inherits what it does not set from the one around it, if their contexts
/// agree.
struct Defaults {
  Context *context = nullptr;
  nb::object contextObject;
  nb::object location;
  nb::object insertionPoint;
  /// The object that the block entered: one of the above.
  nb::handle entered;
};

/// The innermost block, or an empty one. Good until Python code runs.
const Defaults &currentDefaults();

/// Enters or leaves a context, location or insertion point of `context`.
void enterDefault(Context &context, nb::handle object);
void exitDefault(nb::handle object);

/// Resolves an `ip=` argument: None is the current insertion point, if any, and False is none. The
/// result is good until Python code runs.
const Position *resolvePosition(nb::handle ip);

/// Resolves a `loc=` argument. None is the Python traceback under ir.loc_tracebacks, else the
/// current location, else the line of Python that made the call. The last is made in the current
/// context, or in `implied` if none is entered. It runs no Python code but the garbage collector.
mlir::Location resolveLocation(nb::handle loc, Context *implied = nullptr);

/// The location of the Python code that is running: its whole traceback under ir.loc_tracebacks,
/// and otherwise one line.
mlir::Location pythonLocation(Context &context);
inline bool locationTracebacks = false;

/// An argument that defaults to the current location. Declare it as `locationArg()`.
struct DefaultLocation {
  nb::handle given = nb::none();

  mlir::Location get(Context *implied = nullptr) const { return resolveLocation(given, implied); }
};

inline auto locationArg() { return nb::arg("loc").none() = nb::none(); }

/// The `ip=None` argument, for resolvePosition().
inline auto insertionPointArg() { return nb::arg("ip").none() = nb::none(); }

} // namespace keel

namespace nanobind::detail {

template <>
struct type_caster<keel::DefaultLocation> {
  NB_TYPE_CASTER(keel::DefaultLocation, const_name("mlir.ir.Location"))

  bool from_python(handle source, uint32_t, cleanup_list *) noexcept {
    value.given = source;
    return source.is_none() || keel::unwrap<mlir::Location>(source);
  }
};

} // namespace nanobind::detail
