// Which types of an op follow from which others, for its parser and its constructor.

#pragma once

#include "define/format/Format.h"

namespace keel::define {

class TypeRules {
public:
  /// The types of `target` are those of `source`, perhaps transformed, or else its only type.
  struct Step {
    unsigned target;
    std::optional<unsigned> source = std::nullopt;
    std::shared_ptr<Expression> transformer = nullptr;
  };
  using Plan = std::vector<Step>;

  void read(const Entry &op, llvm::ArrayRef<Field> members, Loader &loader);
  /// The members of which `select` holds all have one type.
  void tie(llvm::function_ref<bool(const Field &)> select);

  /// The steps that lead from the `known` members to those that are `wanted`. Adds to `known`.
  Plan plan(llvm::BitVector &known, llvm::function_ref<bool(const Field &)> wanted) const;
  /// Its C++, some of which may be missing.
  llvm::SmallVector<const Expression *> expressionsOf(const Plan &plan) const;
  bool callsPython(const Plan &plan) const;

  /// Fills in `types` of the parts. A variadic operand gets as many as it has operands. Returns the
  /// member for which that failed, if any.
  std::optional<unsigned> follow(const Plan &plan, llvm::MutableArrayRef<Parsed> parts,
                                 mlir::MLIRContext *context) const;

private:
  llvm::ArrayRef<Field> fields;
  std::vector<Step> rules;
};

} // namespace keel::define
