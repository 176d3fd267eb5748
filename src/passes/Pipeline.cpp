#include "passes/Pipeline.h"

#include "compat/PassOptions.h"
#include "context/Boundary.h"
#include "lifetime/Edit.h"
#include "passes/Registration.h"

#include "mlir/Pass/PassRegistry.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

using namespace mlir;

namespace keel {
namespace {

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

template <typename Names>
StringRef nearest(StringRef name, const Names &names) {
  // No name is this long, and the comparison is quadratic.
  name = name.take_front(100);
  // Giving only a part of a name counts as a slip and a half.
  auto distance = [&](StringRef other) {
    unsigned asPart = other.contains_insensitive(name)
                          ? 0
                          : name.edit_distance_insensitive(other.take_front(name.size()));
    return std::min(2 * name.edit_distance_insensitive(other), 2 * asPart + 3);
  };
  return *llvm::min_element(names,
                            [&](StringRef a, StringRef b) { return distance(a) < distance(b); });
}

std::string adviseOnOptions(StringRef pass, StringRef options) {
  SmallVector<std::string> known = optionNames(pass);
  auto given = splitOptions(options);
  for (StringRef key : llvm::make_first_range(given)) {
    if (llvm::is_contained(known, key))
      continue;
    if (known.empty())
      return llvm::formatv("'{0}' takes no options.", pass);
    return llvm::formatv("'{0}' has no option '{1}'. Did you mean '{2}'? Its options are: {3}.",
                         pass, key, nearest(key, known), llvm::join(known, ", "));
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
  Boundary call;
  bool parsed = call.run([&] { return parse(stream); });
  // A registered pipeline under the wrong anchor is a fatal error to MLIR.
  if (call.crash())
    throwValueError("{0}", *call.crash());
  if (!parsed)
    throwValueError(
        "{0}", StringRef(StringRef(complaint).trim().str() + "\n" + advise(complaint)).rtrim());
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
  // MLIR keeps the passes before the one that it rejects, so a scratch manager goes first.
  OpPassManager scratch(manager.getOpAnchorName(), manager.getNesting());
  for (OpPassManager *target : {&scratch, &manager})
    parseOrThrow(text,
                 [&](raw_ostream &errors) { return parsePassPipeline(text, *target, errors); });
}

} // namespace keel
