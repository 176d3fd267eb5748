// What the analyses share: the IR that they cover, and state that is never stale.
//
//   auto state = self.current();          // may run Python code, so it comes first
//   Block *block = self.member(given, "block");
//   return self.ask([&] { return state->query(block); });

#pragma once

#include "context/Inspection.h"
#include "context/Verify.h"
#include "ir/Handles.h"
#include "passes/Owners.h"

namespace keel {

/// Runs `query` across a Boundary, since any interface of an op may be written in Python. No Python
/// code runs after it, so the pointers in its result are good.
template <typename Query>
auto askMlir(Context &context, Query &&query) {
  decltype(query()) answer{};
  Boundary call(context);
  if (!call.run([&] { answer = query(); }))
    call.fail("Unable to analyze the IR");
  return answer;
}

/// The same for a query that may call Python, which cannot edit the tree of `op` meanwhile.
template <typename Query>
auto askAbout(const OpRef &op, Query &&query) {
  Inspection reading(op);
  return askMlir(Context::of(op), query);
}

/// Handles to ops or values that are all in `tree`.
template <typename Handle, typename Range>
std::vector<Handle> handlesTo(const Range &objects, Tree &tree) {
  std::vector<Handle> handles;
  for (auto object : objects)
    handles.emplace_back(object, tree);
  return handles;
}

/// The IR that an analysis covers: the op that it was made for, and whatever that can use.
class AnalyzedIR {
public:
  explicit AnalyzedIR(OpRef op) : root(std::move(op)) {}

  const OpRef &op() const { return root; }
  Context &context() const { return Context::of(root); }
  Tree &tree() const { return root.tree(); }

  /// The nearest op, from op() outwards, that depends on no value outside it.
  mlir::Operation *scope() const;

  // Each throws ValueError unless the argument is in scope().
  mlir::Operation *member(const OpRef &op, llvm::StringRef argument) const;
  mlir::Block *member(const BlockRef &block, llvm::StringRef argument) const;
  mlir::Value member(const ValueRef &value, llvm::StringRef argument) const;

  int traverse(visitproc visit, void *arg) const { return root.traverse(visit, arg); }

private:
  void checkCovers(mlir::Operation *around, llvm::StringRef argument) const;

  OpRef root;
};

/// A State is made from the op of scope(). Its static `check(scope)` throws for IR that it cannot
/// take.
template <typename State>
class Analysis : public AnalyzedIR {
public:
  explicit Analysis(const OpOrModule &op) : AnalyzedIR(op.op) { current(); }

  /// Shared, since a callback in the middle of a query may ask again, and replace it.
  std::shared_ptr<State> current() {
    op().get();
    if (state && version == context().validityVersion())
      return state;
    state = nullptr;
    OpRef covered(scope(), tree());
    Inspection reading(covered);
    State::check(covered);
    mlir::Operation *top = covered.get();
    return state = ask([&] { return std::make_shared<State>(top); });
  }

  template <typename Query>
  auto ask(Query &&query) {
    auto answer = askAbout(op(), query);
    // A callback may have edited other IR, but not this.
    version = context().validityVersion();
    return answer;
  }

private:
  std::shared_ptr<State> state;
  uint64_t version = 0;
};

/// The base of a State that needs valid IR.
struct NeedsValidIR {
  static void check(const OpRef &scope) { verifyOrThrow(scope, "Unable to analyze invalid IR"); }
};

template <typename State>
nb::class_<Analysis<State>> createAnalysis(nb::module_ &module, const char *name, const char *doc) {
  using Self = Analysis<State>;
  return nb::class_<Self>(module, name, doc, collectable<Self>())
      .def(nb::init<const OpOrModule &>(), nb::arg("op"),
           "Covers `op`, and the IR around it up to an op that is isolated from above.")
      .def_prop_ro(
          "operation", [](const Self &self) { return AsOperation{self.op()}; },
          "The op that it was made for.");
}

} // namespace keel
