#include "compat/ops/Scripts.h"

#include "compat/ops/Parts.h"

#include "mlir/Dialect/Transform/Interfaces/MatchInterfaces.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace keel {
namespace {

bool isOneOf(Operation *op, StringRef names) {
  StringRef name = op->getName().getStringRef();
  return name.consume_front("transform.") && isListed(name, names);
}

/// The first op directly inside `parent`, but for terminators, that is no `Interface`.
template <typename Interface>
Operation *findStranger(Operation *parent) {
  for (Region &region : parent->getRegions())
    for (Operation &op : region.getOps())
      if (!isa<Interface>(op) && !op.hasTrait<OpTrait::IsTerminator>())
        return &op;
  return nullptr;
}

class Search {
public:
  void visitSequence(Operation *sequence) {
    auto [entry, isNew] = isRunning.try_emplace(sequence, true);
    if (!isNew) {
      if (entry->second)
        note("a script without recursion, unlike that of", sequence);
      return;
    }
    sequence->walk([&](Operation *op) { visit(op); });
    isRunning[sequence] = false;
  }

  std::string lack;

private:
  void visit(Operation *op) {
    if (isOneOf(op, "alternatives named_sequence sequence tune.alternatives"))
      if (Operation *stranger = findNonTransform(op))
        note("only transforms in its sequences, unlike", stranger);
    if (!isOneOf(op, "collect_matching foreach_match include"))
      return;
    op->getAttrDictionary().walk([&](SymbolRefAttr name) {
      if (Operation *callee = symbols.lookupNearestSymbolFrom(op, name)) {
        visitSequence(callee);
        if (isOneOf(op, "collect_matching"))
          if (Operation *stranger = findStranger<transform::MatchOpInterface>(callee))
            note("only match ops in the matcher of a transform.collect_matching, unlike", stranger);
      }
      return WalkResult::skip();
    });
  }

  void note(StringRef need, Operation *culprit) {
    if (lack.empty())
      lack = llvm::formatv("{0} the {1} at {2}", need, culprit->getName(), culprit->getLoc());
  }

  SymbolTableCollection symbols;
  DenseMap<Operation *, bool> isRunning;
};

} // namespace

Operation *findNonTransform(Operation *sequence) {
  return findStranger<transform::TransformOpInterface>(sequence);
}

std::string findLackInScript(Operation *entry) {
  Search search;
  search.visitSequence(entry);
  return std::move(search.lack);
}

} // namespace keel
