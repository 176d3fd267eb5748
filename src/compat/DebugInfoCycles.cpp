// LLVM's verifier follows some chains of debug info to their end, and damaged input can make one a
// cycle. Both readers verify as they upgrade the debug info, so the linker sends that call here.

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace keel {
namespace {

SetVector<const MDNode *> nodesOf(const Module &module) {
  SetVector<const MDNode *> nodes;
  auto add = [&](const Metadata *metadata) {
    if (const auto *node = dyn_cast_if_present<MDNode>(metadata))
      nodes.insert(node);
  };
  auto addAttached = [&](const auto &owner) {
    SmallVector<std::pair<unsigned, MDNode *>> attached;
    owner.getAllMetadata(attached);
    for_each(make_second_range(attached), add);
  };

  for (const NamedMDNode &named : module.named_metadata())
    for_each(named.operands(), add);
  for_each(module.global_objects(), addAttached);
  for (const Function &function : module)
    for (const Instruction &instruction : instructions(function)) {
      addAttached(instruction);
      for (const DbgRecord &record : instruction.getDbgRecordRange()) {
        add(record.getDebugLoc().getAsMDNode());
        const auto *variable = dyn_cast<DbgVariableRecord>(&record);
        add(variable ? variable->getRawVariable() : cast<DbgLabelRecord>(record).getRawLabel());
      }
    }
  for (size_t i = 0; i < nodes.size(); ++i) // NOLINT(modernize-loop-convert): it grows
    for_each(nodes[i]->operands(), add);
  return nodes;
}

const Metadata *nextInChain(const Metadata *link) {
  if (const auto *block = dyn_cast<DILexicalBlockBase>(link))
    return block->getRawScope();
  if (const auto *location = dyn_cast<DILocation>(link))
    return location->getRawInlinedAt();
  if (const auto *type = dyn_cast<DIDerivedType>(link))
    return type->getRawBaseType();
  return nullptr;
}

bool hasCyclicChain(const Module &module) {
  DenseMap<const Metadata *, const MDNode *> firstReachedFrom;
  for (const MDNode *start : nodesOf(module))
    for (const Metadata *link = start; link; link = nextInChain(link)) {
      auto [entry, isNew] = firstReachedFrom.try_emplace(link, start);
      if (!isNew && entry->second == start)
        return true;
      if (!isNew)
        break;
    }
  return false;
}

} // namespace

bool realUpgradeDebugInfo(Module &) asm("__real__ZN4llvm16UpgradeDebugInfoERNS_6ModuleE");
bool upgradeDebugInfo(Module &) asm("__wrap__ZN4llvm16UpgradeDebugInfoERNS_6ModuleE");

bool upgradeDebugInfo(Module &module) {
  // This is how it reports any other broken module.
  if (hasCyclicChain(module))
    report_fatal_error("a scope, location or type of the debug info contains itself");
  return realUpgradeDebugInfo(module);
}

} // namespace keel
