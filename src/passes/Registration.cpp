#include "passes/Registration.h"

#include "compat/PassOptions.h"

#include "mlir/InitAllPasses.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/SaveAndRestore.h"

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

/// An option lists its values only while it has no name.
SmallVector<StringRef> valuesOf(llvm::cl::Option &option) {
  llvm::SaveAndRestore nameless(option.ArgStr, StringRef());
  SmallVector<StringRef> values;
  option.getExtraOptionNames(values);
  return values;
}

} // namespace

void registerPassesOnce() {
  static std::once_flag once;
  std::call_once(once, [] {
    registerAllPasses();
    attachPassChecks();
  });
}

SmallVector<StringRef> passNames() {
  registerPassesOnce();
  // The registry can be listed only as the values of a command-line option.
  constexpr StringLiteral flag = "keel-pass-names";
  PassNameCLParser parser(flag, "");
  llvm::cl::Option *option = llvm::cl::getRegisteredOptions().lookup(flag);
  option->removeArgument();
  SmallVector<StringRef> names = valuesOf(*option);
  llvm::sort(names);
  return names;
}

const PassRegistryEntry *findPass(StringRef name) {
  registerPassesOnce();
  if (const PassRegistryEntry *pipeline = PassPipelineInfo::lookup(name))
    return pipeline;
  return PassInfo::lookup(name);
}

std::vector<PassOption> optionsOf(StringRef pass) {
  std::vector<PassOption> found;
  const PassRegistryEntry *entry = findPass(pass);
  if (!entry)
    return found;
  visitOptions(*entry, [&](const mlir::detail::PassOptions &options) {
    std::string text;
    llvm::raw_string_ostream stream(text);
    if (!hasUnprintableDefault(pass))
      options.print(stream);
    auto defaults = splitOptions(StringRef(text).substr(1, text.size() - 2));
    // Only this kind of cast reaches a protected base.
    for (const auto &[name, option] : ((const llvm::cl::SubCommand &)options).OptionsMap) {
      auto *given = llvm::find_if(defaults, [&](auto &each) { return each.first == name; });
      SmallVector<StringRef> choices = valuesOf(*option);
      found.push_back({name.str(),
                       option->HelpStr.str(),
                       given == defaults.end() ? "" : given->second.str(),
                       {choices.begin(), choices.end()}});
    }
  });
  llvm::sort(found, [](const PassOption &a, const PassOption &b) { return a.name < b.name; });
  return found;
}

} // namespace keel
