// What a type or an attribute must be.

#pragma once

#include "define/cpp/Expression.h"

#include <atomic>

namespace keel::define {

/// A type or an attribute of the definition, which is made when it is first needed.
class Constant {
public:
  using Maker = std::function<Subject(mlir::MLIRContext *)>;

  /// `described` is None, C++ text, or a Python function with whether it needs this dialect.
  /// `fromCpp` and `fromPython` take what those give, if that is not simply a type or attribute.
  void read(nb::handle described, Loader &loader,
            std::function<Subject(const Datum &, mlir::MLIRContext *)> fromCpp = nullptr,
            std::function<Subject(nb::handle, Context &)> fromPython = nullptr);

  explicit operator bool() const { return static_cast<bool>(make); }
  /// Its C++, if it has any.
  const Expression *expression() const { return code.get(); }
  /// Whether Python makes it only after the dialect has been loaded.
  bool isLate() const { return needsDialect; }
  bool callsPython() const { return make && !peek() && (!code || code->callsPython()); }

  /// Null if there is none, or it cannot be made.
  Subject get(mlir::MLIRContext *context) const;
  /// Null also if it has not been made yet.
  Subject peek() const { return Subject::getFromOpaqueValue(made.load(std::memory_order_acquire)); }

private:
  Maker make;
  bool needsDialect = false;
  std::shared_ptr<Expression> code;
  mutable std::atomic<void *> made = Subject().getOpaqueValue();
};

/// The values of an op's, or a type's, constraint variables.
using Bindings = llvm::SmallVector<Subject, 2>;

class Constraint {
public:
  /// None accepts anything.
  void read(nb::handle described, Loader &loader, Members members = nullptr);

  bool acceptsAnything() const { return !test; }
  bool callsPython() const { return usesPython || isLate; }

  /// `subject` is what `$_self` stands for. Binds the variables that are still free.
  bool accepts(Subject subject, Bindings &bindings) const {
    return !test || isKnownGood(subject) || acceptsSlowly(subject, bindings);
  }
  /// For a condition in C++ about anything else.
  bool holds(Frame frame) const { return !code || (*code)(std::move(frame)).isTrue(); }
  bool isCpp() const { return code != nullptr; }

private:
  using Test = std::function<bool(Subject, Bindings &)>;

  Test readTest(nb::handle described, Loader &loader, unsigned depth);
  std::atomic<void *> &slotOf(Subject subject) const {
    return knownGood[llvm::DenseMapInfo<void *>::getHashValue(subject.getOpaqueValue()) %
                     knownGood.size()];
  }
  bool isKnownGood(Subject subject) const {
    return slotOf(subject).load(std::memory_order_relaxed) == subject.getOpaqueValue();
  }
  bool acceptsSlowly(Subject subject, Bindings &bindings) const;

  Test test;
  std::shared_ptr<Expression> code;
  bool usesPython = false, isLate = false, hasVariables = false;
  /// Programs repeat a few types, and C++ conditions are interpreted.
  mutable std::array<std::atomic<void *>, 8> knownGood = {};
};

mlir::MLIRContext *contextOf(Subject subject);

} // namespace keel::define
