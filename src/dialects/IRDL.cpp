#include "compat/KeptOpName.h"
#include "context/Verify.h"
#include "dialects/Bindings.h"
#include "dialects/Support.h"
#include "ir/Handles.h"

#include "mlir/Dialect/IRDL/IR/IRDL.h"
#include "mlir/Dialect/IRDL/IRDLLoading.h"
#include "mlir/IR/ExtensibleDialect.h"
#include "llvm/ADT/StringSet.h"

#include <list>

namespace keel {

namespace irdl = mlir::irdl;

namespace {

struct ReplacedNames : Context::State {
  KeptOpName::Records records;
};

} // namespace

static bool isDefined(mlir::Operation *definition, llvm::StringRef name) {
  mlir::MLIRContext *context = definition->getContext();
  if (llvm::isa<irdl::TypeOp>(definition))
    return mlir::AbstractType::lookup(name, context).has_value();
  if (llvm::isa<irdl::AttributeOp>(definition))
    return mlir::AbstractAttribute::lookup(name, context).has_value();
  return mlir::RegisteredOperationName::lookup(name, context).has_value();
}

static std::string qualifiedNameOf(mlir::Operation *definition) {
  return (mlir::SymbolTable::getSymbolName(definition->getParentOp()).getValue() + "." +
          mlir::SymbolTable::getSymbolName(definition).getValue())
      .str();
}

/// The ops of `module` that are one of `Ops`. A walk's own callback must not throw.
template <typename... Ops>
static llvm::SmallVector<mlir::Operation *> findAll(mlir::ModuleOp module) {
  llvm::SmallVector<mlir::Operation *> found;
  module.walk([&](mlir::Operation *op) {
    if (llvm::isa<Ops...>(op))
      found.push_back(op);
  });
  return found;
}

/// MLIR aborts the process on a name that is taken.
static void checkNamesAreFree(mlir::ModuleOp module) {
  llvm::StringSet<> dialects;
  for (mlir::Operation *op : findAll<irdl::DialectOp>(module)) {
    llvm::StringRef name = mlir::SymbolTable::getSymbolName(op);
    mlir::Dialect *loaded = module.getContext()->getLoadedDialect(name);
    if ((loaded && !llvm::isa<mlir::DynamicDialect>(loaded)) || !dialects.insert(name).second)
      throwValueError("there is already a dialect '{0}'", name);
  }
  for (mlir::Operation *op : findAll<irdl::OperationOp, irdl::TypeOp, irdl::AttributeOp>(module))
    if (std::string name = qualifiedNameOf(op); isDefined(op, name))
      throwValueError("'{0}' is already defined", name);
}

/// MLIR finds out when it has made the dialects and some of their ops, and cannot take those back.
static void checkBasesExist(mlir::ModuleOp module) {
  for (mlir::Operation *op : findAll<irdl::BaseOp>(module)) {
    std::optional<llvm::StringRef> base = llvm::cast<irdl::BaseOp>(op).getBaseName();
    if (!base)
      continue;
    llvm::StringRef name = base->drop_front();
    bool isType = base->starts_with("!");
    if (isType ? !mlir::AbstractType::lookup(name, op->getContext())
               : !mlir::AbstractAttribute::lookup(name, op->getContext()))
      throwRuntimeError("the definitions cannot be loaded: irdl.base at {0} names {1}, which is no "
                        "registered {2}",
                        op->getLoc(), *base, isType ? "type" : "attribute");
  }
}

static void loadDialects(const ModuleRef &source) {
  Context &context = Context::of(source.op);
  // Definitions may name a type of any dialect, and may not take the name of one.
  context.loadAllDialects();
  verifyOrThrow(source.op);
  auto module = llvm::cast<mlir::ModuleOp>(source.get());
  if (!findAll<irdl::CPredOp>(module).empty())
    throwValueError("irdl.c_pred holds C++ code, which cannot be loaded at run time");
  checkNamesAreFree(module);
  checkBasesExist(module);

  std::list<KeptOpName> keptNames;
  for (mlir::Operation *op : findAll<irdl::OperationOp>(module))
    keptNames.emplace_back(qualifiedNameOf(op), context.get(),
                           context.state<ReplacedNames>().records);
  runOrThrow(context, PyExc_RuntimeError, "the definitions cannot be loaded",
             [&] { return irdl::loadDialects(module); });
}

void bindIRDL(nb::module_ &module) {
  module.def("load_dialects", loadDialects, nb::arg("module"),
             "Adds the dialects that `module` defines to its context.");
}

} // namespace keel
