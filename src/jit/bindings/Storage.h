// Files, pickles and exported objects, with Python's exceptions.

#pragma once

#include "jit/bindings/Compilation.h"

namespace keel::jit {

void saveProgram(const Program &program, const Path &path);
Program loadProgram(const Path &path);

/// The arguments of `mlir.jit._restore`.
nb::tuple pickleState(const Compilation &compilation);
Program unpickleProgram(const nb::bytes &stored);

/// Writes the object to `path` and the header beside it, or neither. Returns the function's name
/// in C.
std::string exportTo(const Compilation &compilation, size_t function, const Path &path,
                     const std::optional<std::string> &name, const std::string &cpu);

} // namespace keel::jit
