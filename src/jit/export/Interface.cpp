#include "jit/export/Interface.h"

#include "jit/export/Embedded.h"
#include "jit/export/Names.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FormatVariadic.h"

using llvm::formatv;
using llvm::StringRef;
using mlir::ShapedType;

namespace keel::jit {
namespace {

using Kind = CParameter::Kind;

bool isCFloat(Element element) { return element.kind == Element::Kind::Float && element.bytes > 2; }

/// A float of 16 bits is given as those bits, and a complex number as its two parts.
std::string cTypeOf(Element element) {
  using enum Element::Kind;
  if (element.kind == Bool)
    return "bool";
  if (element.kind == Complex || isCFloat(element))
    return element.bytes == (element.kind == Complex ? 8 : 4) ? "float" : "double";
  bool isSigned = element.kind == Signless || element.kind == Signed;
  return formatv("{0}int{1}_t", isSigned ? "" : "u", 8 * element.bytes);
}

CParameter pointerTo(const llvm::Twine &type, std::string name) {
  return {Kind::Pointer, sizeof(void *), type.str(), std::move(name)};
}

void addDynamic(CGroup &group, llvm::ArrayRef<int64_t> numbers, StringRef noun, CParameter like) {
  std::string array = group.parameters[0].name;
  for (auto [dimension, number] : llvm::enumerate(numbers)) {
    like.name = formatv("{0}_{1}{2}", array, noun, dimension);
    if (ShapedType::isDynamic(number))
      group.parameters.push_back(like);
  }
}

CGroup groupOfArgument(const Parameter &parameter, std::string name) {
  CGroup group{parameter.spelling, {}};
  std::string element = cTypeOf(parameter.element);
  if (parameter.kind == ValueType::Kind::Scalar && !isIndirect(parameter)) {
    group.parameters.push_back({isCFloat(parameter.element) ? Kind::Float : Kind::Integer,
                                parameter.element.bytes, element + " ", std::move(name)});
    return group;
  }
  group.parameters.push_back(
      pointerTo((parameter.written ? "" : "const ") + element + " *", std::move(name)));
  CParameter number{Kind::Integer, sizeof(int64_t), "int64_t ", ""};
  addDynamic(group, parameter.shape, "size", number);
  addDynamic(group, parameter.strides, "stride", number);
  return group;
}

CGroup groupOfResult(const ValueType &type, std::string name) {
  CGroup group{type.spelling, {}};
  StringRef stars = type.kind == ValueType::Kind::Scalar ? " *" : " **";
  group.parameters.push_back(pointerTo(cTypeOf(type.element) + stars, std::move(name)));
  addDynamic(group, type.shape, "size", pointerTo("int64_t *", ""));
  return group;
}

/// Text that neither ends a comment nor opens another.
std::string inComment(StringRef text) {
  std::string clean;
  for (char c : text)
    clean += llvm::isPrint(c) && c != '/' ? c : '_';
  return clean;
}

} // namespace

bool isIndirect(const ValueType &type) {
  return type.kind == ValueType::Kind::Scalar && type.element.kind == Element::Kind::Complex;
}

StringRef typeWithoutCForm(const Signature &signature) {
  for (const ValueType &type : signature.parameters)
    if (!type.ranked)
      return type.spelling;
  for (const ValueType &type : signature.results)
    if (!type.ranked)
      return type.spelling;
  return signature.unsupportedType;
}

CInterface::CInterface(const Signature &signature, std::string name)
    : name(std::move(name)), original("@" + signature.name) {
  for (auto [index, parameter] : llvm::enumerate(signature.parameters))
    groups.push_back(groupOfArgument(parameter, parameter.name.empty()
                                                    ? formatv("arg{0}", index).str()
                                                    : parameterNameLike(parameter.name)));
  for (auto [index, type] : llvm::enumerate(signature.results))
    groups.push_back(groupOfResult(
        type, signature.results.size() == 1 ? "result" : formatv("result{0}", index).str()));

  llvm::StringSet<> taken = {"error"};
  for (CGroup &group : groups)
    for (CParameter &parameter : group.parameters)
      while (!taken.insert(parameter.name).second)
        parameter.name += llvm::utostr(taken.size());
}

std::string CInterface::header(StringRef cpu, llvm::ArrayRef<std::string> externals) const {
  std::string text;
  llvm::raw_string_ostream stream(text);
  stream
      << formatv("/* {0}, as mlir.jit compiled it for the processor {1}. Link with -lm. */\n\n",
                 inComment(original), cpu)
      << formatv("#ifndef KEEL_EXPORTED_{0}\n#define KEEL_EXPORTED_{0}\n\n", name)
      << "#include <stdbool.h>\n#include <stdint.h>\n\n"
      << statusDeclarations() << "\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n"
      << "/* An array is a pointer to its first element, then the sizes and the strides, in\n"
         " * elements, that its type leaves open. One that is returned is in row-major order,\n"
         " * and yours to free(). After a failure no result has been written, and `error`, unless\n"
         " * it is null, has the reason.\n";
  for (const std::string &external : externals)
    stream << " * The program must define " << inComment(external) << ".\n";
  stream << " */\nenum keel_status " << name << "(\n";
  for (const CGroup &group : groups) {
    stream << "    ";
    for (const CParameter &parameter : group.parameters)
      stream << parameter.type << parameter.name << ", ";
    stream << "/* " << inComment(group.spelling) << " */\n";
  }
  stream << "    struct keel_error *error);\n\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n";
  return text;
}

} // namespace keel::jit
