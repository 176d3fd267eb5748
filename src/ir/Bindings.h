// The parts of mlir.ir that this folder binds. bindCore() calls the rest.

#pragma once

#include "python/Errors.h"

namespace keel {

/// The class of `_mlir.globals`.
struct Globals {};

class Context;
/// For adding members to the class that bindContext() made.
nb::class_<Context> contextClass();

/// `root` is mlir._mlir_libs._mlir, and `ir` its submodule.
void bindCore(nb::module_ &root, nb::module_ &ir);

void bindAttributeMap(nb::module_ &ir);
void bindBlock(nb::module_ &ir);
void bindCasters(nb::module_ &root);
void bindContext(nb::module_ &ir);
void bindDiagnostics(nb::module_ &ir);
void bindDialects(nb::module_ &ir);
void bindEquivalence(nb::module_ &ir);
void bindInsertionPoint(nb::module_ &ir);
void bindLinkedLists(nb::module_ &ir);
void bindLocation(nb::module_ &ir);
void bindModule(nb::module_ &ir);
void bindOperation(nb::module_ &ir);
void bindPrinting(nb::module_ &ir);
void bindPythonLocation(nb::module_ &ir, nb::class_<Globals> &globals);
void bindRegistry(nb::module_ &root, nb::class_<Globals> &globals);
void bindRemarks(nb::module_ &ir);
void bindSequences(nb::module_ &ir);
void bindSymbolTable(nb::module_ &ir);
void bindTypeAndAttribute(nb::module_ &ir);
void bindValue(nb::module_ &ir);
void bindWalk(nb::module_ &ir);

} // namespace keel
