// One run of MLIR's dialect conversion driver, with patterns and rules that call Python.
//
// The driver undoes everything if it fails before it commits, and cannot be told to stop. So it is
// given a last op of ours, the sentinel, whose pattern builds the materializations and fails if
// anything has gone wrong. After that nothing can.

#pragma once

#include "compat/ConversionState.h"
#include "context/Transformation.h"
#include "passes/PatternSets.h"
#include "passes/conversion/Replacements.h"
#include "passes/conversion/Rules.h"

#include "llvm/ADT/MapVector.h"

namespace keel {

class ConversionEdits;

class Conversion {
public:
  enum class Mode : uint8_t { Partial, Full };

  /// Throws unless `root` can be converted.
  Conversion(const OpRef &root, Mode mode, const mlir::ConversionConfig &config);
  /// Throws, with the IR as it was, unless it succeeds.
  void apply(const TargetRules &rules, const FrozenPatterns &set);

  mlir::MLIRContext *getContext() const { return context; }

  // For rules and recipes. The Python objects must outlive the conversion.

  /// MLIR's converter for a rewrite.TypeConverter, whose materializations will then be asked.
  const mlir::TypeConverter &converterFor(nb::handle converter);
  mlir::ConversionTarget::DynamicLegalityCallbackFn legalityBy(nb::handle condition);

  // For patterns.

  /// Calls `function` with the op and a rewrite.ConversionPatternRewriter, and reads its result.
  mlir::LogicalResult callPattern(mlir::Operation *op, mlir::ConversionPatternRewriter &rewriter,
                                  const mlir::TypeConverter *converter,
                                  llvm::function_ref<nb::object(nb::handle, nb::handle)> function);
  /// Why a pattern did not match, for the error if the conversion fails at that op.
  void noteReason(mlir::Location location, const llvm::Twine &reason);
  /// The converted operands of `op`. Fails if the type of one has no conversion.
  mlir::LogicalResult remap(mlir::Operation *op, const mlir::TypeConverter *converter,
                            mlir::ConversionPatternRewriter &rewriter, Remapper::Groups &groups);
  /// The Python object of a value of this IR.
  nb::object wrapValue(mlir::Value value) const;

private:
  friend class ConversionEdits;
  friend class Materializer;
  class Finish;
  class Forward;

  using Action = mlir::ConversionTarget::LegalizationAction;

  struct Converter {
    nb::object object;
    std::unique_ptr<mlir::TypeConverter> native;
  };
  struct Reason {
    mlir::Location location;
    std::string text;
  };

  mlir::FrozenRewritePatternSet gatherPatterns(const FrozenPatterns &set);
  std::optional<Action> actionFor(mlir::OperationName name);
  std::optional<bool> judge(mlir::Operation *op);
  /// Whether the rest of the run is only to reach the sentinel and fail there.
  bool isAbandoned();
  /// Inside a callback: lets `edit` change the IR from Python.
  void open(ConversionEdits &edits, llvm::function_ref<void()> edit);
  bool finish(mlir::ConversionPatternRewriter &rewriter);
  bool areModifiedOpsLegal(mlir::ConversionPatternRewriter &rewriter);

  OpRef root;
  /// The op whose inside patterns may edit: the parent of the root if that may be replaced.
  OpRef scope;
  Mode mode;
  mlir::ConversionConfig config;
  mlir::MLIRContext *context;
  Transformation run;
  /// Takes the errors that the driver reports once the real one is known.
  std::optional<Boundary> muffle;

  llvm::MapVector<PyObject *, Converter> converters;
  mlir::ConversionTarget target;
  llvm::SmallDenseMap<mlir::OperationName, std::optional<Action>, 16> actions;
  mlir::OwningOpRef<mlir::ModuleOp> sentinel;
  Replacements replacements;
  /// The Python object that the last pattern was lent.
  nb::object lentRewriter;
  llvm::SmallDenseMap<const mlir::TypeConverter *, std::unique_ptr<Remapper>> remappers;
  /// Has an erased op around each block that Python has erased. The driver's own way leaves the
  /// block in no region, and crashes if it then needs a place for a cast of its values.
  mlir::Block graveyard;

  /// The ops that Python made and that may not be legal, with how many patterns led to each.
  llvm::DenseMap<mlir::Operation *, unsigned> generations;
  /// The ops, but for the matched ones, that Python changed in place.
  std::vector<OpRef> modified;
  /// What Python has said of the op that is being judged.
  llvm::SmallDenseMap<PyObject *, std::optional<bool>> verdicts;
  /// Those since the driver last came to an op that was there before.
  llvm::SmallVector<Reason, 0> reasons;
  const void *reasonsFor = nullptr;
  /// That of the op that was last judged.
  mlir::Location recentLocation;

  bool hasEditedOutsideRoot = false;
  bool hasFailed = false;
  bool isFinishing = false;
};

} // namespace keel
