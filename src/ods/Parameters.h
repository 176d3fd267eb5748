// Matching the arguments of a vectorcall to parameters, as Python does for its own functions.

#pragma once

#include "python/Errors.h"

#include "llvm/ADT/SmallVector.h"

namespace keel::ods {

struct Call {
  PyObject *const *arguments;
  size_t numPositional;
  /// The names of the arguments after the positional ones, or null.
  PyObject *keywords;
};

/// Few calls have more parameters.
constexpr size_t usualCount = 12;
/// One argument for each parameter, with None for those left out.
using Arguments = llvm::SmallVector<nb::handle, usualCount>;

struct Parameters {
  /// Interned strings that outlive this. All but the first `numRequired` default to None.
  llvm::SmallVector<PyObject *, 8> names;
  unsigned numPositional = 0;
  unsigned numRequired = 0;

  /// Throws TypeError if the call does not fit.
  void bind(const Call &call, Arguments &bound) const;

private:
  void bindByName(const Call &call, Arguments &bound) const;
  size_t indexOf(PyObject *keyword) const;
};

} // namespace keel::ods
