// Large constants stay out of LLVM, which needs twenty times their size to compile them.

#pragma once

#include "jit/runtime/Abi.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/SymbolTable.h"

namespace keel::jit {

/// Memory for the contents of an ExternalConstant.
std::unique_ptr<llvm::WritableMemoryBuffer> allocateConstant(size_t size);

/// Whether an attribute stores such elements as memory does.
bool takesWholeBytes(mlir::Type element);

/// The constant globals of a bufferized module.
class Constants {
public:
  /// `computed` has the contents of those that the module only declares.
  Constants(mlir::ModuleOp module, std::vector<ExternalConstant> computed);

  /// The elements of `buffer`, if it is the whole of a constant whose elements take whole bytes.
  std::optional<llvm::ArrayRef<char>> bytesIn(mlir::Value buffer) const;

  /// A new constant, and its bytes for the caller to fill. They start as zeros.
  std::pair<mlir::memref::GlobalOp, llvm::MutableArrayRef<char>> create(mlir::Location loc,
                                                                        mlir::MemRefType type);

  /// Turns the large ones that are still in use into external globals, and gives their contents.
  std::vector<ExternalConstant> extract() &&;

private:
  std::optional<llvm::ArrayRef<char>> bytesIn(mlir::memref::GlobalOp global) const;

  mlir::ModuleOp module;
  mlir::SymbolTable symbols;
  llvm::DenseMap<mlir::Operation *, std::unique_ptr<llvm::MemoryBuffer>> created;
  unsigned numNames = 0;
};

} // namespace keel::jit
