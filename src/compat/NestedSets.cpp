#include "compat/NestedSets.h"

using llvm::StringRef;

namespace keel {
namespace {

constexpr llvm::StringLiteral setStart = "affine_set<";

/// Leaves string literals, and sets that are balanced already, as they are.
std::string withBalancedSets(StringRef text) {
  std::string balanced;
  bool isInString = false, isInSet = false;
  for (; !text.empty(); text = text.drop_front()) {
    if (isInString && text.starts_with("\\") && text.size() > 1) {
      balanced += '\\';
      text = text.drop_front();
    } else if (text.starts_with('"')) {
      isInString = !isInString;
    } else if (isInSet && text.starts_with(" >=")) {
      balanced += " // <\n";
      continue;
    } else if (!isInString) {
      isInSet = isInSet ? !text.starts_with(")>") : text.starts_with(setStart);
    }
    balanced += text.front();
  }
  return balanced;
}

} // namespace

void balanceNestedSets(mlir::DialectAsmPrinter &printer) {
  // A dialect prints to a string of its own, or to nowhere while MLIR collects aliases.
  auto *stream = dynamic_cast<llvm::raw_string_ostream *>(&printer.getStream());
  if (stream && StringRef(stream->str()).contains(setStart))
    stream->str() = withBalancedSets(stream->str());
}

} // namespace keel
