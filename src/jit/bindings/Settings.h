// The arguments of `compile` and `load` that belong to one process, and so to no saved file.

#pragma once

#include "jit/runtime/Imports.h"
#include "python/Conversions.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

namespace keel::jit {

using Path = std::filesystem::path;
using SymbolsArgument = Annotated<"collections.abc.Mapping[str, object]">;

struct Settings {
  /// Throws unless all are valid, and loads the libraries.
  Settings(std::optional<int64_t> threads, const SymbolsArgument &symbols,
           const std::vector<Path> &sharedLibs);

  int traverse(visitproc visit, void *arg) const {
    Py_VISIT(symbols.ptr());
    return 0;
  }

  std::optional<int64_t> givenThreads;
  /// How many threads a call may use. The code is the same for any number.
  unsigned threads;
  /// Keeps alive what the addresses in `imports` came from.
  nb::dict symbols;
  Imports imports;
};

} // namespace keel::jit
