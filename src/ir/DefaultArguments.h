// The `loc=` and `ip=` arguments, which default to what `with` blocks have set.

#pragma once

#include "context/Defaults.h"
#include "ir/Handles.h"

namespace keel {

/// Resolves an `ip=` argument: None is the current insertion point, if any, and False is none. The
/// result is good until Python code runs.
const Position *resolvePosition(nb::handle ip);

/// Resolves a `loc=` argument. None is the Python traceback under ir.loc_tracebacks, else the
/// current location, else the line of Python that made the call. The last is made in the current
/// context, or in `implied` if none is entered. It runs no Python code but the garbage collector.
mlir::Location resolveLocation(nb::handle loc, Context *implied = nullptr);
/// What None stands for, to a caller that has currentDefaults() at hand.
mlir::Location defaultLocation(const Defaults &defaults, Context *implied);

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
