// The parts of a new op, collected from Python and then built in one step.

#pragma once

#include "ods/Conversion.h"

namespace keel::ods {

class RunTimeOp;

constexpr llvm::StringLiteral creationFailed = "Operation creation failed";

struct DestroyOp {
  void operator()(mlir::Operation *op) const { op->destroy(); }
};
/// An op that is in no block and has no handle.
using LooseOp = std::unique_ptr<mlir::Operation, DestroyOp>;

/// What an op is made from, besides the parts in its draft.
struct Recipe {
  mlir::OperationName name;
  /// Properties to copy, which is quicker than making the default ones.
  mlir::OpaqueProperties properties = nullptr;
  /// Sizes of operand and result groups that are known to fit the op.
  llvm::ArrayRef<mlir::NamedAttribute> segmentSizes = {};
  /// Whether MLIR gives the result types. The draft's types then only guess at their number.
  bool infer = false;
  const OpSpec *spec = nullptr;
};

/// Every `add` checks its argument, and may run Python code. Those that add several say how many.
class Draft {
public:
  /// Without a `loc` or an entered context, the op is in the context of `ip` or of the `arguments`.
  Draft(nb::handle loc, nb::handle ip, llvm::ArrayRef<nb::handle> arguments);

  void addOperand(nb::handle value, llvm::StringRef argument) {
    operands.emplace_back(readValue(value, argument), argument);
  }
  /// The results of an op, or the items of an iterable.
  unsigned addOperands(nb::handle values, llvm::StringRef argument);
  void addType(nb::handle type, llvm::StringRef argument);
  unsigned addTypes(nb::handle items, llvm::StringRef argument);
  void addSuccessor(nb::handle block, llvm::StringRef argument);
  void addSuccessors(nb::handle blocks, llvm::StringRef argument);
  void addRegions(nb::handle count, llvm::StringRef argument);
  /// The items of a dict.
  void addAttributes(nb::handle dictionary);

  mlir::Type operandType(unsigned index) const;

  /// Builds the op and inserts it, or throws and changes nothing.
  OpRef create(const Recipe &recipe);
  /// Builds an op for MLIR to look at. No Python code may run while it exists.
  LooseOp createLoose(const Recipe &recipe);

  struct Operand {
    ValueRef value;
    llvm::StringRef argument;
  };

  const mlir::Location location;
  Context &context;
  llvm::SmallVector<Operand, 6> operands;
  llvm::SmallVector<mlir::Type, 4> types;
  llvm::SmallVector<mlir::NamedAttribute, 4> attributes;
  unsigned numRegions = 0;

private:
  struct Site {
    mlir::Location location;
    Context &context;
  };
  static Site locate(nb::handle loc, nb::handle ip, llvm::ArrayRef<nb::handle> arguments);
  Draft(Site site, nb::handle ip);

  LooseOp assemble(const Recipe &recipe, Destination *destination);
  void setAttributes(const Recipe &recipe, LooseOp &op);
  void infer(const Recipe &recipe, LooseOp &op);
  void inferBeforehand(const Recipe &recipe, const RunTimeOp &defined);

  nb::object contextObject;
  nb::handle ip;
  llvm::SmallVector<std::pair<BlockRef, llvm::StringRef>, 2> successors;
};

/// Sets native properties through the attributes that stand for them. Returns false, with the
/// reason as a diagnostic, if one does not fit.
[[nodiscard]] bool setProperties(mlir::Operation *op, llvm::ArrayRef<mlir::NamedAttribute> values);

} // namespace keel::ods
