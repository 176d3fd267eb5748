// Parsing and printing.

#pragma once

#include "context/Boundary.h"
#include "context/Nesting.h"

#include "mlir/IR/OperationSupport.h"

#include <nanobind/stl/variant.h>

namespace keel {

/// MLIR text, or text or bytecode as bytes.
using SourceText = std::variant<llvm::StringRef, nb::bytes>;
inline llvm::StringRef textOf(const SourceText &source) {
  const auto *bytes = std::get_if<nb::bytes>(&source);
  return bytes ? llvm::StringRef(bytes->c_str(), bytes->size()) : std::get<llvm::StringRef>(source);
}

/// Emits an error, and returns false, if `text` is in UTF-16 or UTF-32.
bool checkEncoding(llvm::StringRef text, llvm::StringRef sourceName, mlir::MLIRContext *context);

/// Calls `parse` on `text` without its byte-order mark, unless it nests too deeply. Returns whether
/// that happened and came to an end; if not, `call` has the reason.
bool runParser(Boundary &call, llvm::StringRef text, llvm::StringRef sourceName,
               llvm::function_ref<void(llvm::StringRef, TextNesting)> parse);

/// Parses and verifies MLIR text, which a null character follows, or bytecode. With `asModule`,
/// anything but a single builtin.module is wrapped in one. Throws MLIRError.
OpRef parseSource(Context &context, llvm::StringRef source, llvm::StringRef sourceName,
                  bool asModule);

/// Takes ownership of a top-level op that `call` has just read. Throws MLIRError(`failure`) if it
/// is invalid or nests too deeply; its types and attributes can only with `mayHaveDeepParts`.
OpRef adoptParsed(Boundary &call, mlir::Operation *parsed, llvm::StringRef failure,
                  bool mayHaveDeepParts);

/// The op from which MLIR numbers values when it prints `op`.
OpRef printingScope(const OpRef &op, const mlir::OpPrintingFlags &flags);
/// `flags`, changed to the generic form if `scope` is invalid.
mlir::OpPrintingFlags safeFlags(const OpRef &scope, mlir::OpPrintingFlags flags);
/// What `print` writes. Throws RuntimeError if MLIR's printer cannot finish.
std::string runPrinter(Context &context, llvm::function_ref<void(llvm::raw_ostream &)> print);

/// What `print` writes of a part of `op`, given the names of the values around it. Those are worked
/// out once for as long as nothing is edited.
std::string printPart(const OpRef &op, mlir::OpPrintingFlags flags,
                      llvm::function_ref<void(llvm::raw_ostream &, mlir::AsmState &)> print);

/// The text of `op`; in generic form if it is invalid.
std::string printOp(const OpRef &op, mlir::OpPrintingFlags flags = {});

} // namespace keel
