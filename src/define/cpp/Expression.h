// The C++ in which ODS states conditions, types and defaults, compiled to run without a compiler.

#pragma once

#include "define/Loader.h"
#include "define/cpp/Datum.h"

namespace keel::define {

/// What an expression is evaluated on.
struct Frame {
  mlir::MLIRContext *context;
  /// `$_self`.
  Datum self = {};
  /// The op, or the parameters of the type or attribute, whose members the expression names.
  mlir::Operation *op = nullptr;
  llvm::ArrayRef<mlir::Attribute> parameters = {};
  llvm::SmallVector<Datum, 2> locals = {};
};

using Code = std::function<Datum(Frame &)>;

/// Gives the code for `$name`, or with `isAccessor` for a call of `getName()`; null for no such
/// member.
using Members = llvm::function_ref<Code(llvm::StringRef name, bool isAccessor)>;

class Expression {
public:
  /// What cannot be compiled is kept for require(), since not every expression is needed.
  Expression(llvm::StringRef text, Loader &loader, Members members = nullptr);

  bool isComplete() const { return missing.empty(); }
  /// Tells `loader` of what the expression lacks.
  void require(Loader &loader) const;

  /// Must run inside a Boundary if this is true.
  bool callsPython() const { return usesPython; }
  Datum operator()(Frame frame) const;

private:
  friend class Compiler;

  Code code;
  unsigned numLocals = 0;
  bool usesPython = false;
  std::vector<Missing> missing;
};

} // namespace keel::define
