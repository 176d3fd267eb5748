// The native half of mlir.dialects.transform.interpreter.

#include "context/Inspection.h"
#include "context/Transformation.h"
#include "context/Verify.h"
#include "ir/Handles.h"
#include "lifetime/OutsideUses.h"
#include "passes/Bindings.h"
#include "passes/Interruption.h"
#include "passes/Registration.h"

#include <nanobind/stl/optional.h>

#include "mlir/Dialect/Transform/IR/Utils.h"
#include "mlir/Dialect/Transform/Interfaces/TransformInterfaces.h"
#include "mlir/Dialect/Transform/Transforms/TransformInterpreterUtils.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace nanobind::literals;

namespace keel {
namespace {

using Options = transform::TransformOptions;

bool usesValuesFromOutside(Operation *op) {
  bool found = op->getNumOperands();
  visitUsedValuesDefinedAbove(op->getRegions(), [&](OpOperand *) { found = true; });
  return found;
}

void checkSymbolTable(const OpRef &op, StringRef argument) {
  if (!op->hasTrait<OpTrait::SymbolTable>())
    throwValueError("{0} must be a symbol table, such as a module, not {1}", argument,
                    op->getName());
}

/// Merges a copy of `other` into `target`, entirely or not at all.
void mergeSymbols(const OpOrModule &target, const OpOrModule &other) {
  checkSameContext(target.op.context(), other.op, "other");
  checkSymbolTable(target.op, "target");
  checkSymbolTable(other.op, "other");
  verifyOrThrow(other.op, "Failed to merge symbols");
  if (usesValuesFromOutside(other.op.get()))
    throwValueError("other uses values that are defined outside it");

  Transformation run(target.op, "a merge of symbols");
  Operation *into = target.op.get(), *from = other.op.get();
  bool merged = run.execute(Boundary::Mode::KeepGil, [&] {
    auto merge = [&](Operation *destination) -> LogicalResult {
      return transform::detail::mergeSymbolsInto(destination, from->clone());
    };
    // MLIR renames and moves symbols as it goes, so a copy finds out first whether it will fail.
    OwningOpRef<Operation *> trial = into->clone();
    return success(succeeded(merge(*trial)) && succeeded(merge(into)));
  });
  run.finish(merged, "Failed to merge symbols");
}

void checkTransformRoot(Operation *root) {
  if (!isa<transform::TransformOpInterface>(root))
    throwValueError("transform_root is {0}, but must implement TransformOpInterface to be used as "
                    "transform root",
                    root->getName());
  if (usesValuesFromOutside(root))
    throwValueError("transform_root, a {0}, uses handles that are defined outside it",
                    root->getName());
}

/// A script gets from an isolated op to those around it only by asking for a parent.
Transformation::Reach reachOf(Operation *payload, Operation *scripts) {
  auto staysInside = [](Operation *op) {
    return WalkResult(success(op->getName().getStringRef() != "transform.get_parent_op"));
  };
  bool isConfined = payload->hasTrait<OpTrait::IsIsolatedFromAbove>() &&
                    !payload->getNumOperands() && !payload->getNumResults() &&
                    !scripts->walk(staysInside).wasInterrupted();
  return isConfined ? Transformation::Reach::Beside : Transformation::Reach::Tree;
}

void applyNamedSequence(const OpOrModule &payload, const OpOrModule &root,
                        const OpOrModule &library, const std::optional<Options> &options) {
  constexpr const char *failure = "Failed to apply named transform sequence";
  checkSameContext(payload.op.context(), root.op, "transform_root");
  checkSameContext(payload.op.context(), library.op, "transform_module");
  checkTransformRoot(root.op.get());
  if (!isa<ModuleOp>(library.op.get()))
    throwValueError("transform_module must be a builtin.module, not {0}", library.op->getName());

  Operation *table = SymbolTable::getNearestSymbolTable(root.op.get());
  OpRef home = table ? OpRef(table, root.op.tree()) : root.op;
  // The interpreter would link the library in itself, unseen by the rules for editing.
  if (table && !library.op->isAncestor(root.op.get()))
    mergeSymbols({home}, library);
  checkTransformRoot(root.op.get());
  verifyOrThrow(home, failure);

  registerPassesOnce();
  // A callback must not edit the script, which the run locks only if it is in the payload's tree.
  std::optional<Inspection> reading;
  if (rootOf(root.op.get()) != rootOf(payload.op.get()))
    reading.emplace(root.op, "a transform");
  Transformation run(payload.op, "a transform", reachOf(payload.op.get(), home.get()));
  Operation *target = payload.op.get(), *script = root.op.get();
  InterruptiblePatterns interruptible(target->getContext());
  bool applied = run.execute(Boundary::Mode::ReleaseGil, [&] {
    return transform::applyTransformNamedSequence(target, script, /*transformModule=*/{},
                                                  options.value_or(Options()));
  });
  if (applied)
    run.makeReadable();
  run.finish(applied, failure);
}

} // namespace

void bindInterpreter(nb::module_ &interpreter) {
  nb::class_<Options>(interpreter, "TransformOptions", "Settings of the transform interpreter.")
      .def(nb::init<>())
      .def_prop_rw(
          "expensive_checks", &Options::getExpensiveChecksEnabled,
          [](Options &self, bool enable) { self.enableExpensiveChecks(enable); },
          "Whether the use of a handle to consumed IR is detected.")
      .def_prop_rw(
          "enforce_single_top_level_transform_op", &Options::getEnforceSingleToplevelTransformOp,
          [](Options &self, bool enable) { self.enableEnforceSingleToplevelTransformOp(enable); },
          "Whether a second top-level transform op is an error.");

  interpreter
      .def("apply_named_sequence", applyNamedSequence, "payload_root"_a, "transform_root"_a,
           "transform_module"_a, "transform_options"_a = nb::none())
      .def("copy_symbols_and_merge_into", mergeSymbols, "target"_a, "other"_a);
}

} // namespace keel
