// An op that is defined at run time. DefinedOp.h presents it to MLIR.

#pragma once

#include "define/Hooks.h"
#include "define/Traits.h"
#include "define/TypeRules.h"
#include "ods/Spec.h"

#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace keel::define {

/// For each member, its operands, results, regions or successors among those of an op.
using Layout = llvm::SmallVector<ods::Span, 8>;
using ErrorEmitter = llvm::function_ref<mlir::InFlightDiagnostic()>;

struct Effect {
  mlir::MemoryEffects::Effect *effect;
  mlir::SideEffects::Resource *resource;
  int stage;
  bool isOnFullRegion;
  /// What it acts on, if the definition says.
  std::optional<size_t> member;
};

/// Never moves.
class OpModel {
public:
  OpModel(const Entry &entry, Loader &loader);

  /// Null for an op of any other origin.
  static OpModel *of(mlir::OperationName name);

  // Members, in OpModel.cpp.

  /// Nothing, after an error if there is an `emitError`, unless `op` has the parts that it must.
  std::optional<Layout> layOut(mlir::Operation *op, ErrorEmitter emitError = nullptr) const;
  /// Fills in the members of one kind, of which there are `total`, and whose groups have `sizes`.
  bool divide(Kind kind, size_t total, mlir::Attribute sizes, Layout &layout,
              ErrorEmitter emitError) const;
  bool isSegmented(Kind kind) const;
  mlir::Attribute attributeOf(mlir::Operation *op, size_t member) const {
    return slotOf(op, slots[member]);
  }
  /// Null if the sizes are not stored, or are missing.
  mlir::Attribute sizesOf(mlir::Operation *op, Kind kind) const;
  /// Those of the inner groups of a nested operand of an op that has a layout.
  llvm::ArrayRef<int32_t> innerSizesOf(mlir::Operation *op, size_t member) const;
  /// Its members of one kind.
  auto membersOf(Kind kind) const {
    return llvm::make_filter_range(llvm::seq(fields.size()), [this, kind](size_t index) {
      return fields[index].kind == kind;
    });
  }

  bool infersTypes() const { return hooks.inferResultTypes || inference; }
  bool infersInPython() const {
    return hooks.inferResultTypes || (inference && typeRules.callsPython(*inference));
  }
  /// Reports at `location`, unless `isQuiet`.
  mlir::LogicalResult inferTypes(mlir::OperationName name, mlir::Location location, bool isQuiet,
                                 mlir::TypeRange operands,
                                 llvm::ArrayRef<mlir::NamedAttribute> attributes,
                                 llvm::SmallVectorImpl<mlir::Type> &types) const;

  // In Verify.cpp.

  mlir::LogicalResult verify(mlir::Operation *op) const;
  mlir::LogicalResult verifyRegions(mlir::Operation *op) const;

  // In OpSyntax.cpp.

  bool hasSyntax() const { return format || has(traits::function); }
  mlir::ParseResult parse(mlir::OpAsmParser &parser, mlir::OperationState &state) const;
  /// False, with nothing printed, for an op that its syntax cannot describe.
  bool print(mlir::Operation *op, mlir::OpAsmPrinter &printer,
             llvm::StringRef defaultDialect) const;

  // In Traits.cpp.

  bool has(const Trait &trait) const { return llvm::is_contained(traits, &trait); }
  /// Adds it with those that it needs. Returns what the op lacks for it, or null.
  const char *add(const Trait &trait);

  const ods::OpSpec &spec;
  const nb::handle cls;
  /// As the members of `spec`.
  std::vector<Field> fields;
  /// The names of its attributes, then those that hold the sizes of groups.
  llvm::SmallVector<llvm::StringRef> slotNames;
  /// Whether those are properties, and not in the op's dictionary.
  bool hasProperties;
  /// Whether a .td file defined it, whose C++ may do more than it says.
  const bool isFromTableGen;

  Hooks hooks;
  TypeRules typeRules;
  llvm::SmallVector<const Trait *> traits;
  llvm::SmallVector<mlir::TypeID, 8> traitIDs;
  std::vector<std::string> parents;
  std::string implicitTerminator;
  /// Nothing if they are not known.
  std::optional<std::vector<Effect>> effects;

private:
  mlir::Attribute slotOf(mlir::Operation *op, unsigned slot) const;
  void readMembers(const Entry &entry, Loader &loader);
  void readEffects(const Entry &entry);
  void readTraits(const Entry &entry, Loader &loader);
  Code compileMember(llvm::StringRef name, bool isAccessor) const;
  void planInference();
  void readFormat(const Entry &entry, Loader &loader);

  mlir::LogicalResult verifyMembers(mlir::Operation *op, const Layout &layout) const;
  mlir::LogicalResult verifyInferredTypes(mlir::Operation *op) const;

  llvm::SmallVector<Printed, 12> partsToPrint(mlir::Operation *op, const Layout &layout) const;
  void addDictionaries(mlir::Operation *op, llvm::MutableArrayRef<Printed> parts) const;
  mlir::ParseResult finishAttributes(mlir::OpAsmParser &parser, llvm::MutableArrayRef<Parsed> parts,
                                     mlir::OperationState &state) const;
  mlir::ParseResult finishValues(mlir::OpAsmParser &parser, llvm::MutableArrayRef<Parsed> parts,
                                 mlir::OperationState &state) const;
  void finishRegions(mlir::OpAsmParser &parser, llvm::MutableArrayRef<Parsed> parts,
                     mlir::OperationState &state) const;

  /// For each member that is an attribute, its place in slotNames.
  llvm::SmallVector<unsigned> slots;
  /// For each kind of member, how many are single and how many are not.
  std::array<std::pair<unsigned, unsigned>, std::size(ods::kindWords)> counts = {};
  std::vector<Condition> conditions;
  std::optional<TypeRules::Plan> inference;
  std::optional<Format> format;
  /// How the parser finds the types that the format leaves out.
  TypeRules::Plan parsing;
  bool parserInfersResults = false;
};

inline llvm::StringRef sizesNameOf(Kind kind) {
  return kind == Kind::Operand ? ods::operandSizesName : ods::resultSizesName;
}
inline llvm::StringRef nounOf(Kind kind) { return ods::kindWords[static_cast<size_t>(kind)]; }

inline mlir::ValueRange valuesOf(mlir::Operation *op, Kind kind, ods::Span span) {
  return (kind == Kind::Operand ? mlir::ValueRange(op->getOperands()) : op->getResults())
      .slice(span.start, span.size);
}

} // namespace keel::define
