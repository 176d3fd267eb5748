#include "dialects/Bindings.h"
#include "dialects/Support.h"
#include "ir/Handles.h"
#include "ir/Verify.h"

#include "mlir/Dialect/IRDL/IR/IRDL.h"
#include "mlir/Dialect/IRDL/IRDLLoading.h"
#include "mlir/IR/ExtensibleDialect.h"
#include "llvm/ADT/StringSet.h"

namespace keel {

namespace irdl = mlir::irdl;

static bool isDefined(mlir::Operation *definition, llvm::StringRef name) {
  mlir::MLIRContext *context = definition->getContext();
  if (llvm::isa<irdl::TypeOp>(definition))
    return mlir::AbstractType::lookup(name, context).has_value();
  if (llvm::isa<irdl::AttributeOp>(definition))
    return mlir::AbstractAttribute::lookup(name, context).has_value();
  return mlir::RegisteredOperationName::lookup(name, context).has_value();
}

/// MLIR aborts the process on a name that is taken.
static void checkNamesAreFree(mlir::ModuleOp module) {
  llvm::SmallVector<mlir::Operation *> definitions;
  module.walk([&](mlir::Operation *op) {
    if (llvm::isa<irdl::DialectOp, irdl::OperationOp, irdl::TypeOp, irdl::AttributeOp>(op))
      definitions.push_back(op);
  });

  llvm::StringSet<> dialects;
  for (mlir::Operation *op : definitions) {
    llvm::StringRef name = mlir::SymbolTable::getSymbolName(op);
    if (llvm::isa<irdl::DialectOp>(op)) {
      if (!mlir::Dialect::isValidNamespace(name))
        throwValueError("'{0}' cannot be the name of a dialect", name);
      mlir::Dialect *loaded = module.getContext()->getLoadedDialect(name);
      if ((loaded && !llvm::isa<mlir::DynamicDialect>(loaded)) || !dialects.insert(name).second)
        throwValueError("there is already a dialect '{0}'", name);
      continue;
    }
    llvm::StringRef dialect = mlir::SymbolTable::getSymbolName(op->getParentOp());
    if (llvm::isa<irdl::TypeOp, irdl::AttributeOp>(op) && !name.consume_front("!"))
      name.consume_front("#");
    std::string qualified = (dialect + "." + name).str();
    if (isDefined(op, qualified))
      throwValueError("'{0}' is already defined", qualified);
  }
}

static void loadDialects(const ModuleRef &source) {
  Context &context = Context::of(source.op);
  // Definitions may name a type of any dialect, and may not take the name of one.
  context.loadAllDialects();
  verifyOrThrow(source.op);
  auto module = llvm::cast<mlir::ModuleOp>(source.get());
  if (module.walk([](irdl::CPredOp) { return mlir::WalkResult::interrupt(); }).wasInterrupted())
    throwValueError("irdl.c_pred holds C++ code, which cannot be loaded at run time");
  checkNamesAreFree(module);
  runOrThrow(context, PyExc_RuntimeError, "the definitions cannot be loaded",
             [&] { return irdl::loadDialects(module); });
}

void bindIRDL(nb::module_ &module) {
  module.def("load_dialects", loadDialects, nb::arg("module"),
             "Adds the dialects that `module` defines to its context.");
}

} // namespace keel
