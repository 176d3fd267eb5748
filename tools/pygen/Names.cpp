#include "Names.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

#include <algorithm>

using namespace llvm;

namespace keel::pygen {

static constexpr StringRef keywords[] = {
    "False", "None", "True", "and", "as", "assert", "async", "await", "break", "class", "continue",
    "def", "del", "elif", "else", "except", "finally", "for", "from", "global", "if", "import",
    "in", "is", "lambda", "nonlocal", "not", "or", "pass", "raise", "return", "try", "while",
    "with", "yield",
    // Builtins that mlir-tblgen treats as keywords.
    "callable", "issubclass", "type"};

static constexpr StringRef viewMembers[] = {"DIALECT_NAMESPACE",
                                            "OPERATION_NAME",
                                            "attributes",
                                            "context",
                                            "create",
                                            "get_asm",
                                            "ip",
                                            "loc",
                                            "operands",
                                            "operation",
                                            "print",
                                            "regions",
                                            "results",
                                            "self",
                                            "verify"};

std::string pythonName(StringRef name) {
  std::string result = name.str();
  std::ranges::replace_if(result, [](char c) { return !isAlnum(c); }, '_');
  if (result.empty() || isDigit(result.front()))
    return "_" + result;
  return is_contained(keywords, result) ? result + "_" : result;
}

std::string memberName(StringRef name) {
  std::string result = pythonName(name);
  bool taken =
      is_contained(viewMembers, result) || result.starts_with("_ods_") || result.ends_with("_ods");
  return taken ? result + "_" : result;
}

std::string parameterName(StringRef name) {
  bool taken = is_contained({"cls", "context", "get", "isinstance", "typeid"}, name);
  return pythonName(name) + (taken ? "_" : "");
}

} // namespace keel::pygen
