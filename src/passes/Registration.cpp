#include "passes/Registration.h"

#include "compat/PassOptions.h"

#include "mlir/InitAllPasses.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"
#include "llvm/Support/CommandLine.h"

#include <mutex>

using namespace mlir;

namespace keel {
namespace {

// MLIR shows the options of a registry entry only by printing help to stdout. An explicit
// instantiation may name the private member that has them.
using OptionVisitor = function_ref<void(const mlir::detail::PassOptions &)>;
void visitOptions(const PassRegistryEntry &entry, OptionVisitor visitor);

template <auto member>
struct OptionAccess {
  friend void visitOptions(const PassRegistryEntry &entry, OptionVisitor visitor) {
    (entry.*member)(visitor);
  }
};
template struct OptionAccess<&PassRegistryEntry::optHandler>;

} // namespace

void registerPassesOnce() {
  static std::once_flag once;
  std::call_once(once, [] {
    registerAllPasses();
    attachPassChecks();
  });
}

ArrayRef<StringRef> passNames() {
  static const SmallVector<StringRef> names = [] {
    registerPassesOnce();
    // The registry can be listed only as the values of a command-line option, and an option lists
    // its values only while it has no name.
    constexpr StringLiteral flag = "keel-pass-names";
    PassNameCLParser parser(flag, "");
    llvm::cl::Option *option = llvm::cl::getRegisteredOptions().lookup(flag);
    option->removeArgument();
    option->ArgStr = "";
    SmallVector<StringRef> values;
    option->getExtraOptionNames(values);
    llvm::sort(values);
    return values;
  }();
  return names;
}

SmallVector<std::string> optionNames(StringRef pass) {
  const PassRegistryEntry *entry = PassPipelineInfo::lookup(pass);
  if (!entry)
    entry = PassInfo::lookup(pass);
  SmallVector<std::string> names;
  if (!entry)
    return names;
  visitOptions(*entry, [&](const mlir::detail::PassOptions &options) {
    // Only this kind of cast reaches a protected base.
    for (const auto &option : ((const llvm::cl::SubCommand &)options).OptionsMap)
      names.push_back(option.first.str());
  });
  llvm::sort(names);
  return names;
}

} // namespace keel
