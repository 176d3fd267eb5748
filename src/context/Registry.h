// The Python classes that dialect modules and users register.

#pragma once

#include "context/Context.h"

namespace keel {

/// Imports the Python module of a dialect, once, and returns whether it has one.
bool loadDialectModule(llvm::StringRef dialect);

/// Throws RuntimeError if the name has a class already and `replace` is false.
void registerOpClass(llvm::StringRef name, nb::handle cls, bool replace);
void registerDialectClass(llvm::StringRef dialect, nb::handle cls, bool replace = false);
bool hasOpClass(llvm::StringRef name);
bool hasDialectClass(llvm::StringRef dialect);

/// For a dialect that `context` alone has. A registered subclass of `cls` takes precedence.
void registerOwnOpClass(Context &context, llvm::StringRef name, nb::handle cls);
void registerOwnDialectClass(Context &context, llvm::StringRef dialect, nb::handle cls);
/// Those dialects' classes, by name.
nb::dict ownDialectClasses(Context &context);

/// The registered class of an op, or ir.OpView. May import a module.
PyTypeObject *opClassFor(Context &context, mlir::OperationName name);
/// The registered class of a dialect, or null. May import a module.
nb::handle dialectClassFor(Context &context, llvm::StringRef dialect);

/// The packages in which dialect modules are looked for.
const std::vector<std::string> &dialectPackages();
void setDialectPackages(std::vector<std::string> packages);

/// Call once. Every op class derives from `opView`.
void startRegistry(PyTypeObject *opView);

} // namespace keel
