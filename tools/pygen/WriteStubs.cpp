#include "Write.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace keel::pygen {

// Ops and their parts may be called `int`, `property` or `ir`, so every import gets an underscore.
// Accessors may also be called `name` or `result`, and then hide OpView's with another type.
static constexpr StringRef preamble = R"(# mypy: disable-error-code="override, misc, assignment"
import builtins as _builtins
import enum as _enum
import typing as _typing

from mlir import ir as _ir
from mlir._mlir_libs._mlir.ir import _StubNoSuchMember
from mlir.dialects import _ods_common as _ods

MYPY = False
)";

namespace {

class OpStubWriter {
public:
  OpStubWriter(raw_ostream &out, const Dialect &dialect, const Op &op)
      : out(out), dialect(dialect), op(op) {}

  void write();

private:
  std::string parameters(std::string Member::*name) const;
  std::string parameterType(const Member &member) const;
  std::string attributeInputs(const Member &member) const;
  std::string accessorType(const Member &member) const;
  std::string functionResult() const;
  void writeAccessor(const Member &member);
  void writeAdaptor();

  raw_ostream &out;
  const Dialect &dialect;
  const Op &op;
};

} // namespace

/// Users may register a builder for any other kind of attribute, so those take anything.
std::string OpStubWriter::attributeInputs(const Member &member) const {
  if (dialect.enumBuilders.contains(member.detail))
    return "_ir.Attribute | _builtins.int | _builtins.str";
  return StringSwitch<std::string>(member.hint)
      .Cases({"IntegerAttr", "BoolAttr"}, "_ir.Attribute | _typing.SupportsIndex")
      .Case("FloatAttr", "_ir.Attribute | _typing.SupportsFloat")
      .Cases({"StringAttr", "FlatSymbolRefAttr"}, "_ir.Attribute | _builtins.str")
      .Case("TypeAttr", "_ir.Attribute | _ir.Type")
      .Case("AffineMapAttr", "_ir.Attribute | _ir.AffineMap")
      .Cases({"DenseI8ArrayAttr", "DenseI16ArrayAttr", "DenseI32ArrayAttr", "DenseI64ArrayAttr"},
             "_ir.Attribute | _typing.Iterable[_typing.SupportsIndex]")
      .Default("_builtins.object");
}

std::string OpStubWriter::parameterType(const Member &member) const {
  bool many = member.arity == Arity::Many;
  std::string orNone = ods::mayBeLeftOut(member, op.groupsOf(member.kind)) ? " | None" : "";
  switch (member.kind) {
  case Kind::Result:
    return (many ? "_typing.Iterable[_ir.Type]" : "_ir.Type") + orNone;
  case Kind::Operand:
    if (member.arity == Arity::Nested)
      return "_ods.Operands | _typing.Iterable[_ods.Operands]";
    return many ? "_ods.Operands" + orNone : "_ods.Operand";
  case Kind::Attribute:
    if (member.arity == Arity::Unit)
      return "_builtins.bool | _ir.Attribute";
    if (any_of(op.members, [&](const Member &other) {
          return other.arity == Arity::Nested && other.detail == member.name;
        }))
      return attributeInputs(member) + " | None";
    return attributeInputs(member);
  case Kind::Property:
    return "_builtins.object";
  case Kind::Successor:
    return many ? "_typing.Iterable[_ir.Block]" : "_ir.Block";
  case Kind::Region:
    return "_builtins.int";
  }
}

std::string OpStubWriter::parameters(std::string Member::*name) const {
  std::string positional, keyword;
  for (const Member &member : op.members) {
    if (!ods::isParameter(member, op.inference))
      continue;
    std::string declaration = member.*name + ": " + parameterType(member);
    if (ods::isKeyword(member))
      keyword += declaration + " | None = None, ";
    else
      positional += declaration + ", ";
  }
  if (op.inference != Inference::None)
    keyword += "results: _typing.Iterable[_ir.Type] | None = None, ";
  return positional + "*, " + keyword +
         "loc: _ir.Location | None = None, "
         "ip: _ir.InsertionPoint | _typing.Literal[False] | None = None";
}

std::string OpStubWriter::accessorType(const Member &member) const {
  ods::AccessorType type = ods::accessorType(member, op.groupsOf(member.kind));
  std::string text = type.name.empty() ? "_builtins.bool" : ("_ir." + type.name).str();
  if (!type.subscript.empty())
    text += ("[_ir." + type.subscript + "]").str();
  return type.orNone ? text + " | None" : text;
}

void OpStubWriter::writeAccessor(const Member &member) {
  StringRef name = ods::accessorName(member);
  if (name.empty())
    return;
  out << formatv("    @_builtins.property\n    def {0}(self) -> {1}: ...\n", name,
                 accessorType(member));
  if (!ods::isWritable(member))
    return;
  bool removable = ods::isRemovable(member);
  out << formatv("    @{0}.setter\n    def {0}(self, value: {1}{2}) -> None: ...\n", name,
                 parameterType(member), removable ? " | None" : "");
  if (removable)
    out << formatv("    @{0}.deleter\n    def {0}(self) -> None: ...\n", name);
}

std::string OpStubWriter::functionResult() const {
  switch (ods::functionReturns(op.groupsOf(Kind::Result))) {
  case ods::Returns::Op:
    return op.className;
  case ods::Returns::Result:
    return accessorType(op.members.front());
  case ods::Returns::ResultList:
    return "_ir.OpResultList";
  case ods::Returns::AnyOfThese:
    return "_ir.OpResult | _ir.OpResultList | " + op.className;
  }
}

void OpStubWriter::writeAdaptor() {
  out << "\nclass " << op.className << "Adaptor(_ir.OpAdaptor):\n"
      << "    OPERATION_NAME: _typing.ClassVar[_builtins.str]\n";
  for (const Member &member : op.members) {
    StringRef name = ods::accessorName(member);
    bool isOperand = member.kind == Kind::Operand;
    if (name.empty() || (!isOperand && !ods::isWritable(member)))
      continue;
    // Converted operands may have any type.
    std::string type = !isOperand ? accessorType(member)
                       : ods::readsAsList(member, op.groupsOf(member.kind))
                           ? "_builtins.list[_ir.Value]"
                       : member.arity == Arity::Optional ? "_ir.Value | None"
                                                         : "_ir.Value";
    out << formatv("    @_builtins.property\n    def {0}(self) -> {1}: ...\n", name, type);
  }
}

void OpStubWriter::write() {
  writeAdaptor();
  out << "\nclass " << op.className << "(_ir.OpView):\n";
  if (!op.doc.empty())
    out << "    " << quoted(op.doc) << "\n";
  out << "    OPERATION_NAME: _typing.ClassVar[_builtins.str]\n"
      << "    Adaptor: _typing.ClassVar[_builtins.type[" << op.className << "Adaptor]]\n"
      << "    def __init__(self, " << parameters(&Member::classParameter) << ") -> None: ...\n";
  for (const Member &member : op.members)
    writeAccessor(member);
  // See OpView in tools/stubs/overlay.pyi.
  out << "    if not MYPY:\n"
         "        def __getattr__(self, name: _StubNoSuchMember) -> _typing.Any: ...\n";
  out << formatv("\ndef {0}({1}) -> {2}: ...\n", op.functionName,
                 parameters(&Member::functionParameter), functionResult());
}

static void writeEnumStub(raw_ostream &out, const Enum &each) {
  out << formatv("\nclass {0}(_enum.{1}):\n    {2}\n", each.name,
                 each.separator.empty() ? "IntEnum" : "IntFlag", quoted(each.doc));
  for (const EnumCase &item : each.cases)
    out << "    " << item.name << " = " << item.value << "\n";
}

std::string stub(const Dialect &dialect, bool withOps, bool withEnums) {
  std::string text = (banner + preamble).str();
  raw_string_ostream out(text);
  if (withEnums) {
    for (const auto &[name, each] : dialect.enums)
      writeEnumStub(out, each);
    for (const auto &[name, builder] : dialect.enumBuilders)
      out << formatv("\ndef _{0}(x: _builtins.object, context: _ir.Context | None = None) -> "
                     "_ir.Attribute: ...\n",
                     StringRef(name).lower());
  }
  if (!withOps)
    return text;
  if (dialect.extendedModule.empty())
    out << "\nclass _Dialect(_ir.Dialect):\n"
           "    DIALECT_NAMESPACE: _typing.ClassVar[_builtins.str]\n";
  else
    out << "from " << dialect.extendedModule << " import _Dialect as _Dialect\n";
  for (const auto &[name, op] : dialect.ops)
    OpStubWriter(out, dialect, op).write();
  return text;
}

} // namespace keel::pygen
