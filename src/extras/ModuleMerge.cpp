// Module.merge, which treats symbols as a linker does.

#include "context/Boundary.h"
#include "extras/Bindings.h"
#include "ir/Handles.h"
#include "lifetime/EditSupport.h"
#include "lifetime/OutsideUses.h"
#include "lifetime/Recorder.h"

#include "mlir/IR/AttrTypeSubElements.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "llvm/ADT/MapVector.h"

#include <numeric>

using namespace mlir;

namespace keel {
namespace {

StringAttr symbolName(Operation *op) {
  return op->getAttrOfType<StringAttr>(SymbolTable::getSymbolAttrName());
}

bool isDeclaration(Operation *op) {
  bool hasBody = llvm::any_of(op->getRegions(), [](Region &region) { return !region.empty(); });
  if (isa<FunctionOpInterface>(op))
    return !hasBody;
  // These two have declarations, but do not say so through the interface.
  StringRef name = op->getName().getStringRef();
  if (name == "memref.global")
    return !op->hasAttr("initial_value");
  if (name == "llvm.mlir.global")
    return !hasBody && !op->hasAttr("value");
  auto symbol = dyn_cast<SymbolOpInterface>(op);
  return symbol &&
         Boundary(Context::of(op->getContext())).run([&] { return symbol.isDeclaration(); });
}

/// A declaration's name is that of something elsewhere, whatever its visibility.
bool canBeRenamed(Operation *op) {
  auto visibility = op->getAttrOfType<StringAttr>(SymbolTable::getVisibilityAttrName());
  return visibility && visibility == "private" && !isDeclaration(op);
}

/// Throws unless `declaration` can give way to `kept`.
void checkMatch(Operation *declaration, Operation *kept) {
  StringRef name = symbolName(kept);
  if (declaration->getName() != kept->getName())
    throwValueError("@{0} is {1} in one module and {2} in the other", name, declaration->getName(),
                    kept->getName());
  for (StringAttr key : kept->getName().getAttributeNames()) {
    Attribute declared = declaration->getAttr(key), found = kept->getAttr(key);
    if (isa_and_present<TypeAttr>(declared) && found && declared != found)
      throwValueError("@{0} has type {1} in one module and {2} in the other", name, declared,
                      found);
  }
  if (isDeclaration(kept) &&
      declaration->getDiscardableAttrDictionary() != kept->getDiscardableAttrDictionary())
    throwValueError("@{0} is declared with {1} in one module and {2} in the other", name,
                    declaration->getDiscardableAttrDictionary(),
                    kept->getDiscardableAttrDictionary());
  if (Operation *user = findOutsideUser(declaration))
    throwValueError("the declaration of @{0} is still used by {1}", name, user->getName());
}

using Renames = llvm::MapVector<StringAttr, StringAttr>;

struct AttributeChange {
  Operation *op;
  NamedAttribute attribute;
};

/// One of the two modules, and what is to happen to it.
struct Side {
  Side(const OpRef &module, StringRef argument) : module(module) {
    Operation *op = module.get();
    if (!isa<ModuleOp>(op))
      throwValueError("{0} must be a builtin.module, not {1}", argument, op->getName());
    if (op->getNumRegions() != 1 || !op->getRegion(0).hasOneBlock())
      throwValueError("{0} must have one block", argument);
    TreeLock::checkInside(module.context(), op);
    Recorder::refuse(module.context(), op, "modules cannot be merged", "clone the ops");
    body = {&op->getRegion(0).front(), module.tree()};
    symbols = module.context().lists.symbolsOf(body.get());
    if (StringAttr name = symbols->findDuplicate())
      throwValueError("{0} has two symbols called @{1}", argument, name.getValue());
  }

  /// MLIR's replaceAllSymbolUses takes a walk for each symbol, and may fail half-way.
  void planRenames() {
    if (renames.empty())
      return;
    AttrTypeReplacer replacer;
    replacer.addReplacement([&](SymbolRefAttr use) -> std::pair<Attribute, WalkResult> {
      StringAttr renamed = renames.lookup(use.getRootReference());
      return {renamed ? SymbolRefAttr::get(renamed, use.getNestedReferences()) : use,
              WalkResult::skip()};
    });
    Operation *root = module.get();
    auto visit = [&](Operation *op) {
      for (NamedAttribute old : op->getAttrDictionary())
        if (Attribute value = replacer.replace(old.getValue()); value && value != old.getValue())
          changes.push_back({op, {old.getName(), value}});
      return op != root && op->hasTrait<OpTrait::SymbolTable>() ? WalkResult::skip()
                                                                : WalkResult::advance();
    };
    if (!Boundary(Context::of(module)).run([&] { root->walk<WalkOrder::PreOrder>(visit); }))
      throwValueError("the IR is too malformed for the uses of its symbols to be renamed");
    auto key = StringAttr::get(root->getContext(), SymbolTable::getSymbolAttrName());
    for (auto [old, renamed] : renames)
      changes.push_back({symbols->find(old), {key, renamed}});
  }

  /// The module's own attributes as they will be, but for its name and visibility.
  NamedAttrList plannedAttributes() const {
    NamedAttrList attributes(module->getDiscardableAttrDictionary());
    for (auto [op, attribute] : changes)
      if (op == module.get() && attributes.get(attribute.getName()))
        attributes.set(attribute.getName(), attribute.getValue());
    return attributes;
  }

  void apply() const {
    for (auto [op, attribute] : changes) {
      Modification modification(module.context(), op);
      op->setAttr(attribute.getName(), attribute.getValue());
    }
    for (Operation *declaration : resolved)
      eraseOp({declaration, module.tree()});
  }

  OpRef module;
  BlockRef body;
  /// Good until the first edit.
  std::shared_ptr<const SymbolIndex> symbols;
  Renames renames;
  SmallVector<AttributeChange> changes;
  /// Declarations of what the other module has.
  SmallVector<Operation *> resolved;
};

class Merge {
public:
  Merge(const OpRef &self, const OpRef &other) : ours(self, "this module"), theirs(other, "other") {
    if (self->isAncestor(other.get()) || other->isAncestor(self.get()))
      throwValueError("a module cannot be merged with itself, or with one inside it");
    for (Operation &their : *theirs.body.get())
      if (StringAttr name = symbolName(&their); Operation *our = ours.symbols->find(name))
        planClash(name, our, &their);
    ours.planRenames();
    theirs.planRenames();
    planAttributes();
    Place end = resolve({ours.body, {}});
    for (Operation &op : *theirs.body.get())
      checkMove({&op, other.tree()}, end);
  }

  /// Returns the renamings.
  Renames apply() {
    ours.apply();
    theirs.apply();
    Position end{ours.body, {}};
    while (!theirs.body->empty())
      moveOp({&theirs.body->front(), theirs.body.tree()}, end);
    Renames all = theirs.renames;
    for (auto renaming : ours.renames)
      all.insert(renaming);
    return all;
  }

private:
  void planClash(StringAttr name, Operation *our, Operation *their) {
    if (canBeRenamed(their) || canBeRenamed(our)) {
      (canBeRenamed(their) ? theirs : ours).renames[name] = unusedName(name);
    } else if (isDeclaration(their)) {
      checkMatch(their, our);
      theirs.resolved.push_back(their);
    } else if (isDeclaration(our)) {
      checkMatch(our, their);
      ours.resolved.push_back(our);
    } else {
      throwValueError("both modules have a public definition of @{0}, at {1} and {2}",
                      name.getValue(), our->getLoc(), their->getLoc());
    }
  }

  /// Different names give different results, since a number holds no underscore.
  StringAttr unusedName(StringAttr name) const {
    auto candidate = [&](size_t suffix) {
      return StringAttr::get(name.getContext(), name.getValue() + "_" + Twine(suffix));
    };
    auto isTaken = [&](size_t suffix) {
      return ours.symbols->find(candidate(suffix)) || theirs.symbols->find(candidate(suffix));
    };
    // Suffixes are mostly taken in order, so a search by halves finds the first that is free.
    size_t taken = 0, free = 0;
    for (; isTaken(free); free = 2 * free + 1)
      taken = free;
    while (taken + 1 < free) {
      size_t middle = std::midpoint(taken, free);
      (isTaken(middle) ? taken : free) = middle;
    }
    return candidate(free);
  }

  /// Ops may depend on their module's attributes, as on a data layout or gpu.container_module.
  void planAttributes() {
    NamedAttrList existing = ours.plannedAttributes();
    for (NamedAttribute attribute : theirs.plannedAttributes()) {
      Attribute our = existing.get(attribute.getName());
      if (!our)
        ours.changes.push_back({ours.module.get(), attribute});
      else if (our != attribute.getValue())
        throwValueError("the modules disagree on their attribute {0}: {1} and {2}",
                        attribute.getName(), our, attribute.getValue());
    }
  }

  Side ours, theirs;
};

Annotated<"dict[str, str]"> merge(const ModuleRef &self, const OpOrModule &other) {
  checkSameContext(self.op.context(), other.op, "other");
  Renames renames = Merge(self.op, other.op).apply();
  nb::dict result;
  for (auto [old, renamed] : renames)
    result[toPython(old.getValue())] = toPython(renamed.getValue());
  return {result};
}

} // namespace

void bindModuleMerge() {
  Class(classes.module)
      .method("merge", merge, nb::arg("other"),
              "Moves all that is in `other` here, and returns {old name: new name} for the private "
              "symbols that had to be renamed.");
}

} // namespace keel
