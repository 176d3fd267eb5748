// The description of an op, read from its row in a generated module. See docs/generated-modules.md.

#pragma once

#include "ods/Parameters.h"
#include "ods/Table.h"

#include "mlir/IR/Operation.h"

namespace keel {
struct AttributeBuilder;
} // namespace keel

namespace keel::ods {

constexpr llvm::StringLiteral operandSizesName = "operandSegmentSizes";
constexpr llvm::StringLiteral resultSizesName = "resultSegmentSizes";

/// Where the type of a result comes from under Inference::Sources, or if it is left out. The last
/// two are the one type that a RunTimeOp allows, and what that infers.
enum class Source : uint8_t { None, FirstOperand, Member, Text, Definition, Inferred };

struct Member {
  Kind kind;
  Arity arity;
  Source source = Source::None;
  /// Whether this attribute holds the sizes of a nested operand.
  bool holdsSizes = false;
  /// Its place among the op's members of the same kind.
  unsigned position = 0;
  /// Its place among the constructor's parameters, if it is one.
  unsigned parameter = 0;
  /// The member that gives this result its type, or that holds this nested operand's sizes.
  unsigned related = 0;
  /// The builder of its kind, and one that takes precedence where two dialects use that name.
  AttributeBuilder *builder = nullptr, *dialectBuilder = nullptr;
  llvm::StringRef name, classParameter, functionParameter, hint, detail, typeKinds;

  bool isVariableLength() const { return arity != Arity::One; }
};

/// A part of an op's operands or results.
struct Span {
  unsigned start, size;
};

/// Lives as long as the process.
struct OpSpec {
  /// Throws TypeError or ValueError for a row that mlir-pygen could not have written.
  static const OpSpec &read(nb::handle row);
  /// The same for an op that is defined at run time. Equal arguments share one spec, which find()
  /// does not see. `parameters` is None, or has the members that are positional parameters, the
  /// required keywords and the optional ones.
  static const OpSpec &intern(nb::handle row, nb::handle parameters);
  /// The spec that was last read for an op, or null.
  static const OpSpec *find(llvm::StringRef name);

  const Groups &groupsOf(Kind kind) const { return kind == Kind::Operand ? operands : results; }
  /// The operands or results of `op` that are `member`. Nothing if `op` does not have this shape.
  /// An adaptor gives its own `count` of operands.
  std::optional<Span> locate(const Member &member, mlir::Operation *op,
                             std::optional<unsigned> count = std::nullopt) const;

  /// Counts from 0 over all specs.
  unsigned id = 0;
  llvm::StringRef name;
  nb::handle nameObject, className, functionName, doc;
  Inference inference = Inference::None;
  Groups operands, results;
  unsigned numFixedRegions = 0;
  bool hasVariadicRegions = false;
  llvm::SmallVector<Member, 0> members;
  /// They differ only in spelling. Both end with `results` if that is inferred, `loc` and `ip`.
  Parameters classParameters, functionParameters;
};

} // namespace keel::ods
