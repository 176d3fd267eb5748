// The custom directives that MLIR itself provides, or that dialects copy from it.

#include "define/format/Format.h"

#include "define/format/Literals.h"

#include "mlir/Interfaces/ViewLikeInterface.h"

using namespace mlir;

namespace keel::define {
namespace {

/// One letter for each argument. An operand is `o`, `O` if variadic and `N` if nested; types are
/// `t`, or `r` under ref(); successors `s` and `S`; arrays of i64 `i`, of i1 `b`, other attributes
/// `a`.
std::string signatureOf(const Format &format, const Element &call) {
  auto letterOf = [&](const Element &argument) {
    if (argument.tag == Element::Tag::Code)
      return 'c';
    if (argument.tag == Element::Tag::Types)
      return argument.isReference ? 'r' : 't';
    const Field &field = format.fieldOf(argument.variable);
    if (argument.isReference || argument.variable >= format.variableOf(allOperands))
      return '?';
    if (field.kind == Kind::Operand)
      return field.arity == Arity::Nested ? 'N' : field.arity == Arity::Many ? 'O' : 'o';
    if (field.kind == Kind::Successor)
      return field.arity == Arity::Many ? 'S' : 's';
    if (field.syntax.kind == Syntax::Kind::DenseArray)
      return field.syntax.name == "i64" ? 'i' : field.syntax.name == "i1" ? 'b' : 'a';
    return field.isAttribute() ? 'a' : '?';
  };
  std::string letters;
  llvm::transform(call.children, std::back_inserter(letters), letterOf);
  return letters;
}

template <typename Array>
auto numbersIn(const Printed &part) {
  auto array = dyn_cast_if_present<Array>(part.attribute);
  return array ? array.asArrayRef() : decltype(array.asArrayRef())();
}

/// `[%a, 4]`, for operands, numbers, and then perhaps scalable flags, types and a delimiter.
class DynamicIndexList final : public Directive {
public:
  DynamicIndexList(StringRef signature, const Element &call)
      : flags(signature.find('b')), types(signature.find('t')),
        delimiter(StringRef(call.children.back().text).ends_with("Paren")
                      ? AsmParser::Delimiter::Paren
                      : AsmParser::Delimiter::Square) {}

  OptionalParseResult parse(AsmParser &parser, const Format &, const Element &call,
                            MutableArrayRef<Parsed> parts, bool isOptional) const override {
    if (isOptional && !StringRef("[(").contains(peekCharacter(parser)))
      return std::nullopt;
    auto part = [&](size_t index) -> Parsed & { return parts[call.children[index].variable]; };
    DenseI64ArrayAttr numbers;
    DenseBoolArrayAttr scalable;
    if (parseDynamicIndexList(static_cast<OpAsmParser &>(parser), part(0).operands, numbers,
                              scalable, types == StringRef::npos ? nullptr : &part(types).types,
                              delimiter))
      return failure();
    part(1).attribute = numbers;
    if (flags != StringRef::npos)
      part(flags).attribute = scalable;
    return success();
  }

  void print(AsmPrinter &printer, const Format &, const Element &call, ArrayRef<Printed> parts,
             Operation *op) const override {
    auto part = [&](size_t index) -> const Printed & {
      return parts[call.children[index].variable];
    };
    ArrayRef<int64_t> numbers = numbersIn<DenseI64ArrayAttr>(part(1));
    ArrayRef<bool> scalable =
        flags == StringRef::npos ? ArrayRef<bool>() : numbersIn<DenseBoolArrayAttr>(part(flags));
    ValueRange values = part(0).values;
    OperandRange operands(dyn_cast_if_present<OpOperand *>(values.getBase()), std::ssize(values));
    printDynamicIndexList(static_cast<OpAsmPrinter &>(printer), op, operands, numbers, scalable,
                          types == StringRef::npos ? TypeRange() : TypeRange(values), delimiter);
  }

  bool canPrint(const Element &call, ArrayRef<Printed> parts) const override {
    auto part = [&](size_t index) -> const Printed & {
      return parts[call.children[index].variable];
    };
    ArrayRef<int64_t> numbers = numbersIn<DenseI64ArrayAttr>(part(1));
    return llvm::count(numbers, ShapedType::kDynamic) == std::ssize(part(0).values) &&
           (flags == StringRef::npos ||
            llvm::is_contained({size_t(0), numbers.size()},
                               numbersIn<DenseBoolArrayAttr>(part(flags)).size()));
  }

private:
  size_t flags, types;
  AsmParser::Delimiter delimiter;
};

/// `4x?x8`.
class DimensionList final : public Directive {
public:
  OptionalParseResult parse(AsmParser &parser, const Format &, const Element &call,
                            MutableArrayRef<Parsed> parts, bool) const override {
    DenseI64ArrayAttr sizes;
    ParseResult result = parseDimensionList(static_cast<OpAsmParser &>(parser), sizes);
    parts[call.children[0].variable].attribute = sizes;
    return result;
  }

  void print(AsmPrinter &printer, const Format &, const Element &call, ArrayRef<Printed> parts,
             Operation *op) const override {
    printDimensionList(static_cast<OpAsmPrinter &>(printer), op,
                       numbersIn<DenseI64ArrayAttr>(parts[call.children[0].variable]));
  }
};

/// The cases of `cf.switch`: `default: ^a(%x : i32), 1: ^b`.
class SwitchCases final : public Directive {
  enum Argument : uint8_t {
    flagType,
    fallback,
    fallbackOperands,
    fallbackTypes,
    numbers,
    targets,
    targetOperands,
    targetTypes
  };

public:
  OptionalParseResult parse(AsmParser &generic, const Format &, const Element &call,
                            MutableArrayRef<Parsed> parts, bool) const override {
    auto &parser = static_cast<OpAsmParser &>(generic);
    auto part = [&](size_t index) -> Parsed & { return parts[call.children[index].variable]; };
    auto parseTarget = [&](size_t blocks) {
      Parsed &operands = part(blocks + 1);
      size_t before = operands.operands.size();
      SmallVector<OpAsmParser::UnresolvedOperand> given;
      bool isBad = parser.parseColon() ||
                   parser.parseSuccessor(part(blocks).successors.emplace_back()) ||
                   (!parser.parseOptionalLParen() &&
                    (parser.parseOperandList(given) ||
                     parser.parseColonTypeList(part(blocks + 2).types) || parser.parseRParen()));
      operands.operands.append(given);
      operands.sizes.push_back(operands.operands.size() - before);
      return failure(isBad);
    };
    if (part(flagType).types.size() != 1 || !isa<IntegerType>(part(flagType).types.front()))
      return parser.emitError(parser.getNameLoc(), "expected a flag of an integer type");
    Type type = part(flagType).types.front();
    if (parser.parseKeyword("default") || failed(parseTarget(fallback)))
      return failure();
    SmallVector<APInt> values;
    while (!parser.parseOptionalComma()) {
      if (parser.parseInteger(values.emplace_back()) || failed(parseTarget(targets)))
        return failure();
      values.back() = values.back().sextOrTrunc(type.getIntOrFloatBitWidth());
    }
    if (!values.empty())
      part(numbers).attribute =
          DenseElementsAttr::get(VectorType::get(std::ssize(values), type), values);
    return success();
  }

  void print(AsmPrinter &generic, const Format &, const Element &call, ArrayRef<Printed> parts,
             Operation *) const override {
    auto &printer = static_cast<OpAsmPrinter &>(generic);
    auto part = [&](size_t index) -> const Printed & {
      return parts[call.children[index].variable];
    };
    printer << "  default: ";
    printer.printSuccessorAndUseList(part(fallback).successors.front(),
                                     part(fallbackOperands).values);
    if (!part(numbers).attribute)
      return;
    ValueRange rest = part(targetOperands).values;
    for (auto [value, block, size] :
         llvm::zip(cast<DenseIntElementsAttr>(part(numbers).attribute), part(targets).successors,
                   part(targetOperands).sizes)) {
      printer << ',';
      printer.printNewline();
      printer << "  ";
      value.print(printer.getStream(), /*isSigned=*/value.getBitWidth() >= 64);
      printer << ": ";
      printer.printSuccessorAndUseList(block, rest.take_front(size));
      rest = rest.drop_front(size);
    }
    printer.printNewline();
  }

  bool canPrint(const Element &call, ArrayRef<Printed> parts) const override {
    auto part = [&](size_t index) -> const Printed & {
      return parts[call.children[index].variable];
    };
    auto values = dyn_cast_if_present<DenseIntElementsAttr>(part(numbers).attribute);
    size_t count = values ? values.size() : 0;
    return bool(values) == bool(part(numbers).attribute) &&
           count == part(targets).successors.size() && count == part(targetOperands).sizes.size();
  }
};

} // namespace

std::shared_ptr<Directive> findStockDirective(const Format &format, const Element &call) {
  std::string letters = signatureOf(format, call);
  StringRef rest = letters;
  if (call.text == "DynamicIndexList" && rest.consume_front("Oi")) {
    for (StringRef optional : {"b", "t", "c", "c"})
      rest.consume_front(optional);
    return rest.empty() ? std::make_shared<DynamicIndexList>(letters, call) : nullptr;
  }
  if (call.text == "DimensionList" && letters == "i")
    return std::make_shared<DimensionList>();
  if (call.text == "SwitchOpCases" && letters == "rsOtaSNt")
    return std::make_shared<SwitchCases>();
  return nullptr;
}

} // namespace keel::define
