#include "passes/Pipeline.h"

#include "compat/ErrorStream.h"
#include "compat/PassOptions.h"
#include "context/Boundary.h"
#include "lifetime/Edit.h"
#include "passes/Registration.h"
#include "passes/Spelling.h"

#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassRegistry.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

using namespace mlir;

namespace keel {
namespace {

/// Reaches the pointers that own a manager's passes.
struct OwnerIterator : OpPassManager::pass_iterator {
  using OpPassManager::pass_iterator::wrapped;
};

/// MLIR parses, prints and runs pipelines by recursion.
void checkPipelineDepth(StringRef text) {
  unsigned depth = 0;
  for (char c : text) {
    if ((c == '(' || c == '{') && ++depth > maxRegionDepth)
      throwValueError("the pipeline nests more than {0} deep", maxRegionDepth);
    if ((c == ')' || c == '}') && depth)
      --depth;
  }
}

std::string adviseOnOptions(StringRef pass, StringRef options) {
  std::vector<PassOption> known = optionsOf(pass);
  auto names = llvm::map_to_vector(known, [](PassOption &each) { return StringRef(each.name); });
  for (auto [key, value] : splitOptions(options)) {
    auto option = llvm::find_if(known, [&](const PassOption &each) { return each.name == key; });
    if (known.empty())
      return llvm::formatv("'{0}' takes no options.", pass);
    if (option == known.end())
      return llvm::formatv("'{0}' has no option '{1}'. Did you mean '{2}'? Its options are: {3}.",
                           pass, key, nearest(key, names), llvm::join(names, ", "));
    if (!option->choices.empty() && !llvm::is_contained(option->choices, value))
      return llvm::formatv("'{0}' cannot be '{1}'. Did you mean '{2}'? Its choices are: {3}.", key,
                           value, nearest(value, option->choices),
                           llvm::join(option->choices, ", "));
  }
  return {};
}

/// What to add to MLIR's complaint.
std::string advise(StringRef complaint) {
  SmallVector<StringRef, 3> groups;
  if (llvm::Regex("'([^']*)' does not refer to a registered pass").match(complaint, &groups))
    return llvm::formatv("Did you mean '{0}'?", nearest(groups[1], passNames()));
  if (llvm::Regex("failed to add `([^`]*)` with options `([^`]*)`").match(complaint, &groups))
    return adviseOnOptions(groups[1], groups[2]);
  return {};
}

void parseOrThrow(StringRef text, function_ref<LogicalResult(raw_ostream &)> parse) {
  registerPassesOnce();
  checkPipelineDepth(text);
  std::string complaint;
  llvm::raw_string_ostream stream(complaint);
  // The parsers of options have no other way to complain.
  CapturedErrors optionErrors;
  Boundary call;
  bool parsed = call.run([&] { return parse(stream); });
  // A registered pipeline under the wrong anchor is a fatal error to MLIR.
  if (call.crash())
    throwValueError("{0}", *call.crash());
  if (parsed)
    return;
  complaint =
      (StringRef(complaint).trim() + "\n" + StringRef(optionErrors.text()).trim(": \n")).str();
  throwValueError("{0}",
                  StringRef(StringRef(complaint).trim().str() + "\n" + advise(complaint)).rtrim());
}

} // namespace

OpPassManager parsePipeline(StringRef text) {
  FailureOr<OpPassManager> manager;
  parseOrThrow(text, [&](raw_ostream &errors) -> LogicalResult {
    return manager = parsePassPipeline(text, errors);
  });
  return std::move(*manager);
}

void appendPipeline(OpPassManager &manager, StringRef text) {
  // MLIR keeps the passes before the one that it rejects, so they go to a scratch manager first.
  OpPassManager scratch(manager.getOpAnchorName(), manager.getNesting());
  parseOrThrow(text, [&](raw_ostream &errors) { return parsePassPipeline(text, scratch, errors); });
  for (OwnerIterator each{scratch.begin()}; each != scratch.end(); ++each)
    manager.addPass(std::move(*each.wrapped()));
}

} // namespace keel
