// rewrite.TypeConverter and rewrite.ConversionTarget. They only hold what the user has said: MLIR's
// own two cache their answers and cannot carry an exception, so each Conversion makes those anew.

#pragma once

#include "context/Context.h"

namespace mlir {
class ConversionTarget;
} // namespace mlir

namespace keel {

class Conversion;

/// Each list holds Python functions, the newest last. They may be called whenever Python may run.
struct TypeRules {
  nb::list conversions, sourceMaterializations, targetMaterializations;

  /// Nothing if no function answers.
  std::optional<llvm::SmallVector<mlir::Type, 1>> convert(mlir::Type type) const;
  /// Whether each of the types converts to itself.
  bool areLegal(llvm::ArrayRef<mlir::Type> types) const;

  int traverse(visitproc visit, void *arg) const {
    for (const nb::list *functions :
         {&conversions, &sourceMaterializations, &targetMaterializations})
      Py_VISIT(functions->ptr());
    return 0;
  }
};

/// As an argument, a TypeConverter together with its Python object.
using ConverterArgument = nb::pointer_and_handle<TypeRules>;

/// A Type, or an iterable of them, in `context`.
llvm::SmallVector<mlir::Type, 1> readTypes(nb::handle types, const llvm::Twine &argument,
                                           Context &context);

struct TargetRules {
  using Rule = std::function<void(Conversion &, mlir::ConversionTarget &)>;
  struct RecursiveRule {
    std::string op;
    /// Null if the rule holds for every legal op of that name.
    nb::handle condition;
  };

  explicit TargetRules(Context &context)
      : contextObject(nb::borrow(context.object())), context(context) {}

  /// The target keeps `object` alive for the rule.
  void add(Rule rule, nb::handle object = nb::none()) {
    held.append(object);
    rules.push_back(std::move(rule));
  }

  int traverse(visitproc visit, void *arg) const {
    Py_VISIT(contextObject.ptr());
    Py_VISIT(held.ptr());
    return 0;
  }

  nb::object contextObject;
  Context &context;
  nb::list held;
  std::vector<Rule> rules;
  std::vector<RecursiveRule> recursiveRules;
};

} // namespace keel
