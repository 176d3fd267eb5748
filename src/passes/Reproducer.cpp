#include "passes/Reproducer.h"

#include "passes/Instrumentation.h"

#include "mlir/IR/AsmState.h"
#include "mlir/IR/RegionKindInterface.h"
#include "llvm/Support/FileSystem.h"

using namespace mlir;

namespace keel {
namespace {

/// The outermost op from which a pipeline can be nested down to `op`.
Operation *topAround(Operation *op) {
  while (op->getParentOp() && op->getParentOp()->hasTrait<OpTrait::IsIsolatedFromAbove>())
    op = op->getParentOp();
  return op;
}

void copyInside(Operation *op, Operation *copy) {
  copy->copyProperties(op->getPropertiesStorage());
  copy->setDiscardableAttrs(op->getRawDictionaryAttrs());
  IRMapping mapping;
  for (auto [region, copied] : llvm::zip(op->getRegions(), copy->getRegions())) {
    copied.dropAllReferences();
    copied.getBlocks().clear();
    region.cloneInto(&copied, mapping);
  }
}

std::string pipelineFor(Pass *pass, Operation *op) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  pass->printAsTextualPipeline(stream);
  Operation *top = op;
  for (; op; op = op->getParentOp())
    text = llvm::formatv("{0}({1})", (top = op)->getName(), text);
  // mlir-opt puts any other op into a module.
  return isa<ModuleOp>(top) ? text : "builtin.module(" + text + ")";
}

/// The ops before it have been through the pass already, and might make it fail in another way.
void moveToFront(Operation *op) {
  for (; op->getParentOp(); op = op->getParentOp())
    if (!mayHaveSSADominance(*op->getParentRegion()) && op != &op->getBlock()->front())
      op->moveBefore(&op->getBlock()->front());
}

/// Whether `root` has an op of a dialect that is unregistered, or was defined at run time.
bool hasForeignOps(Operation *root) {
  const DialectRegistry &registry = root->getContext()->getDialectRegistry();
  auto check = [&](Operation *op) {
    StringRef dialect = op->getName().getDialectNamespace();
    return WalkResult(success(dialect == "builtin" || registry.getDialectAllocator(dialect)));
  };
  return root->walk(check).wasInterrupted();
}

} // namespace

void Reproducer::start(Operation *op, bool verifiesPasses) {
  target = op;
  verifies = verifiesPasses;
}

void Reproducer::clear() {
  target = nullptr;
  hasFailed = false;
  snapshot = nullptr;
  levels.clear();
  pipeline.clear();
}

Operation *Reproducer::copyOf(Operation *op) {
  if (levels.empty()) {
    IRMapping mapping;
    snapshot = topAround(op)->clone(mapping);
    return mapping.lookup(op);
  }
  Operation *copy = levels.back().children.lookup(op);
  if (copy)
    copyInside(op, copy);
  return copy;
}

void Reproducer::runBeforePass(Pass *pass, Operation *op) {
  if (!target)
    return;
  Level level;
  if (!hasFailed && (levels.empty() || levels.back().children.contains(op))) {
    pipeline.clear();
    // Its input need not be valid, and mlir-opt could not run it.
    level.copy = isPythonPass(*pass) ? nullptr : copyOf(op);
  }
  if (level.copy && isNestedPipeline(*pass)) {
    for (auto [region, copied] : llvm::zip(op->getRegions(), level.copy->getRegions()))
      for (auto [child, copy] : llvm::zip(region.getOps(), copied.getOps()))
        level.children[&child] = &copy;
  } else if (level.copy) {
    pipeline = pipelineFor(pass, level.copy);
    input = level.copy;
  }
  levels.push_back(std::move(level));
}

void Reproducer::runAfterPass(Pass *, Operation *) {
  if (target)
    levels.pop_back();
}

void Reproducer::runAfterPassFailed(Pass *pass, Operation *op) {
  hasFailed = target != nullptr;
  runAfterPass(pass, op);
}

std::string Reproducer::write(Context &context) {
  if (pipeline.empty())
    return "No reproducer was written, since none of MLIR's own passes was running.";
  std::string text, command = "mlir-opt --run-reproducer";
  bool isPrinted = Boundary(context).run([&] {
    moveToFront(input);
    bool isForeign = hasForeignOps(*snapshot);
    if (isForeign)
      command += " --allow-unregistered-dialect";
    AsmState state(*snapshot, OpPrintingFlags().enableDebugInfo().printGenericOpForm(isForeign));
    state.attachResourcePrinter("mlir_reproducer", [&](Operation *, AsmResourceBuilder &builder) {
      builder.buildString("pipeline", pipeline);
      builder.buildBool("disable_threading", true);
      builder.buildBool("verify_each", verifies);
    });
    llvm::raw_string_ostream stream(text);
    stream << "// RUN: " << command << " %s\n";
    snapshot.get()->print(stream, state);
  });
  if (!isPrinted)
    return "No reproducer was written, since MLIR cannot print the input of the pass.";

  std::error_code error;
  llvm::raw_fd_ostream file(path, error, llvm::sys::fs::OF_Text);
  if (!error) {
    file << text;
    file.close();
    error = file.error();
    file.clear_error();
  }
  if (error)
    return llvm::formatv("No reproducer was written to {0}: {1}.", path, error.message());
  nb::str quoted(nb::module_::import_("shlex").attr("quote")(Text{path}));
  return llvm::formatv("To reproduce it: {0} {1}", command, quoted.c_str());
}

} // namespace keel
