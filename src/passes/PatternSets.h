// rewrite.RewritePatternSet and its frozen form, and patterns that call Python.

#pragma once

#include "context/Context.h"

#include "mlir/Rewrite/FrozenRewritePatternSet.h"

namespace keel {

class Conversion;

/// A pattern that calls `function(op, rewriter)`, which the caller keeps alive. It works under any
/// driver and on any thread of a Transformation. Elsewhere, and under a conversion that Python did
/// not start, nothing could keep its edits in check, so it does not match.
std::unique_ptr<mlir::RewritePattern> makePythonPattern(mlir::MLIRContext *context,
                                                        llvm::StringRef root,
                                                        mlir::PatternBenefit benefit,
                                                        nb::handle function);
/// The function of such a pattern, or null for any other.
nb::handle functionOf(const mlir::RewritePattern &pattern);

/// Conversion patterns refer to the type converters of one run, and so are made for each.
using ConversionRecipe = std::function<void(Conversion &, mlir::RewritePatternSet &)>;

struct FrozenPatterns {
  /// Null for a set from another extension, which does not tell its context.
  nb::object context;
  /// What the patterns and recipes refer to.
  nb::list callables;
  mlir::FrozenRewritePatternSet patterns;
  std::vector<ConversionRecipe> conversions = {};

  /// Throws ValueError unless they can be applied to `op`.
  void checkContext(const OpRef &op) const;

  int traverse(visitproc visit, void *arg) const {
    Py_VISIT(context.ptr());
    Py_VISIT(callables.ptr());
    return 0;
  }
};

class PatternSet {
public:
  explicit PatternSet(Context &context)
      : contextObject(nb::borrow(context.object())), context(context) {}

  Context &getContext() const { return context; }

  void add(nb::handle root, const nb::callable &function, int64_t benefit);
  /// The set keeps `held` alive for the recipe.
  void addConversion(ConversionRecipe recipe, llvm::ArrayRef<nb::handle> held);

  /// Adds the patterns to `patterns`, and returns what must outlive them. Throws ValueError if
  /// there are conversion patterns.
  nb::list populate(mlir::RewritePatternSet &patterns) const;
  FrozenPatterns freeze() const;

  int traverse(visitproc visit, void *arg) const {
    Py_VISIT(contextObject.ptr());
    Py_VISIT(callables.ptr());
    return 0;
  }

private:
  nb::list addPlainPatterns(mlir::RewritePatternSet &patterns) const;

  struct Entry {
    std::string root;
    mlir::PatternBenefit benefit;
    nb::handle callable;
  };

  nb::object contextObject;
  Context &context;
  nb::list callables;
  std::vector<Entry> entries;
  std::vector<ConversionRecipe> conversions;
};

/// The name that `op`, an op class or a str, stands for. Throws if its dialect has no such op.
std::string readOpName(nb::handle op, llvm::StringRef argument, Context &context);
/// Throws ValueError for a benefit that MLIR cannot hold.
mlir::PatternBenefit readBenefit(int64_t benefit);

} // namespace keel
