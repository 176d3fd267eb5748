// The arguments of `compile` and `load` that belong to one process, and so to no saved file.

#pragma once

#include "jit/runtime/Imports.h"
#include "python/Conversions.h"

#include <nanobind/stl/optional.h>

#include <filesystem>

namespace keel::jit {

using Path = std::filesystem::path;
using SymbolsArgument = Annotated<"collections.abc.Mapping[str, object]">;
using PathArgument = Annotated<"str | os.PathLike[str]">;
using PathsArgument = Annotated<"collections.abc.Sequence[str | os.PathLike[str]]">;

/// Takes what open() takes for the name of a file.
Path toPath(nb::handle object, llvm::StringRef argument = "path");

struct Settings {
  /// Throws unless all are valid, and loads the libraries.
  Settings(std::optional<int64_t> threads, const SymbolsArgument &symbols,
           const PathsArgument &sharedLibs);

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
