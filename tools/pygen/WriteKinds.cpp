// A plug-in's type and attribute classes, and the C++ behind them. src/plugins/Kind.h is between.

#include "Write.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace keel::pygen {

static void writeBuilder(raw_ostream &out, const CompiledKind &kind) {
  std::vector<std::string> arguments;
  if (kind.isChecked)
    arguments.emplace_back("request.emitError");
  if (kind.takesContext)
    arguments.emplace_back("request.context");
  out << "  static auto keelBuild(::keel::plugins::Request &request) {\n";
  for (auto [index, each] : enumerate(*kind.builder)) {
    out << formatv("    ::keel::plugins::Argument<{0}> argument{1}(request, {1}, {2});\n",
                   each.cppType, index, !each.fallback.empty());
    arguments.push_back(formatv("argument{0}.{1}({2})", index,
                                each.fallback.empty() ? "get" : "orElse", each.fallback));
  }
  out << "    if (request.wrong)\n      return ::keel::plugins::Parameter();\n"
      << formatv("    return ::keel::plugins::encode({0}({1}));\n  }\n",
                 kind.isChecked ? "getChecked" : "get", join(arguments, ", "));
}

static void writeReader(raw_ostream &out, const CompiledKind &kind) {
  out << "  static auto keelRead([[maybe_unused]] const void *storage,\n"
         "                       [[maybe_unused]] ::std::size_t index) {\n";
  for (auto [index, each] : enumerate(kind.parameters))
    out << formatv("    if (index == {0})\n"
                   "      return ::keel::plugins::encode(getFromOpaquePointer(storage).{1}());\n",
                   index, each.accessor);
  out << "    return ::keel::plugins::Parameter();\n  }\n";
}

static void writeEntry(raw_ostream &out, const Dialect &dialect, const CompiledKind &kind) {
  out << "  {" << quoted(kind.name) << ", ::mlir::TypeID::get<" << kind.cppClass << ">,\n   "
      << quoted(dialect.name) << ", ::mlir::TypeID::get<" << kind.cppDialect << ">,\n   {";
  for (const CompiledParameter &each : kind.builder.value_or(std::vector<CompiledParameter>()))
    out << "{" << quoted(each.name) << ", " << quoted(each.cppType) << "}, ";
  out << "},\n   " << (kind.builder ? "Keel" + kind.cppClass + "::keelBuild" : "nullptr")
      << ", Keel" << kind.cppClass << "::keelRead},\n";
}

std::string kindsSource(const Dialect &dialect, ArrayRef<std::string> headers) {
  std::string source = "//" + banner.drop_front().str() + "#include \"plugins/Parameters.h\"\n";
  raw_string_ostream out(source);
  for (const std::string &header : headers)
    out << "#include \"" << header << "\"\n";
  if (!dialect.kinds || dialect.kinds->empty())
    return source;

  // The C++ in a .td file is written for the inside of its class.
  out << "\nnamespace " << dialect.kinds->front().second.cppNamespace << " {\n";
  for (const auto &[name, kind] : *dialect.kinds) {
    out << "\nstruct Keel" << kind.cppClass << " : " << kind.cppClass << " {\n";
    if (kind.builder)
      writeBuilder(out, kind);
    writeReader(out, kind);
    out << "};\n";
  }
  out << "\nextern \"C\" const ::keel::plugins::Kind keelKinds_" << dialect.stem << "[] = {\n";
  for (const auto &[name, kind] : *dialect.kinds)
    writeEntry(out, dialect, kind);
  out << "  {}};\n}\n";
  return source;
}

/// Whatever follows a parameter that can be left out, and cannot be itself, is keyword-only.
static std::string signatureOf(const CompiledKind &kind, bool isStub) {
  std::string text = "cls, ";
  bool hasSeenOptional = false, hasStar = false;
  for (const CompiledParameter &each : *kind.builder) {
    bool isOptional = StringRef(each.input).ends_with(" | None");
    if (hasSeenOptional && !isOptional && !std::exchange(hasStar, true))
      text += "*, ";
    hasSeenOptional |= isOptional;
    text += each.name + (isStub ? ": " + each.input : "") + (isOptional ? "=None, " : ", ");
  }
  return text + (hasStar ? "context" : "*, context") + (isStub ? ": _ir.Context | None" : "") +
         "=None";
}

static StringRef baseOf(const CompiledKind &kind) {
  return kind.name.front() == '!' ? "_classes.Type" : "_classes.Attribute";
}

static StringRef nameMemberOf(const CompiledKind &kind) {
  return kind.name.front() == '!' ? "type_name" : "attr_name";
}

static void writeClass(raw_ostream &out, const CompiledKind &kind) {
  out << formatv("\n\nclass {0}({1}, kind=_kinds[{2}]):\n    {3}\n    __slots__ = ()\n"
                 "    {4} = {5}\n",
                 kind.className, baseOf(kind), quoted(kind.name), quoted(kind.doc),
                 nameMemberOf(kind), quoted(StringRef(kind.name).drop_front()));
  if (kind.builder) {
    out << "\n    @classmethod\n    def get(" << signatureOf(kind, /*isStub=*/false)
        << "):\n        return cls._get((";
    for (const CompiledParameter &each : *kind.builder)
      if (each.enumName.empty())
        out << each.name << ", ";
      else
        out << formatv("_classes.to_enum(_enums.{0}, {1}), ", each.enumName, each.name);
    out << "), context)\n\n";
  }
  for (auto [index, each] : enumerate(kind.parameters))
    out << formatv("    {0} = _classes.parameter({1}{2})\n", each.name, index,
                   each.enumName.empty() ? "" : ", _enums." + each.enumName);
}

static void writeClassStub(raw_ostream &out, const CompiledKind &kind) {
  out << formatv("\nclass {0}({1}):\n    {2}\n    {3}: _typing.ClassVar[_builtins.str]\n",
                 kind.className, baseOf(kind), quoted(kind.doc), nameMemberOf(kind));
  if (kind.builder)
    out << "    @_builtins.classmethod\n    def get(" << signatureOf(kind, /*isStub=*/true)
        << ") -> _typing.Self: ...\n";
  for (const CompiledParameter &each : kind.parameters)
    out << formatv("    @_builtins.property\n    def {0}(self) -> {1}: ...\n", each.name,
                   each.output);
}

std::string kindsModule(const Dialect &dialect, bool isStub) {
  std::string text = banner.str();
  raw_string_ostream out(text);
  if (isStub)
    out << "# mypy: disable-error-code=override\n"
           "import builtins as _builtins\nimport typing as _typing\n\nfrom mlir import ir as _ir\n";
  out << "from mlir import _plugin_classes as _classes\n\n"
      << "from . import _" << dialect.stem << "_enum_gen as _enums\n";
  if (!isStub)
    out << "from ._plugin import plugin as _plugin\n\n_kinds = _plugin._kinds("
        << quoted(dialect.stem) << ")\n";
  if (dialect.kinds)
    for (const auto &[name, kind] : *dialect.kinds)
      (isStub ? writeClassStub : writeClass)(out, kind);
  return text;
}

std::string pluginModule(const Dialect &dialect) {
  // An op's function hides an enum of the same name.
  return formatv("{0}# mypy: disable-error-code=assignment\n"
                 "from ._{1}_enum_gen import *\n"
                 "from ._{1}_ops_gen import *\n"
                 "from ._{1}_ops_gen import _Dialect as _Dialect\n"
                 "from ._{1}_types_gen import *\n",
                 banner, dialect.stem);
}

} // namespace keel::pygen
