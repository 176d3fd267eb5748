// Parsing and printing by a Syntax.

#include "define/Parametric.h"
#include "define/format/Literals.h"

#include "mlir/AsmParser/AsmParser.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace keel::define {

using Word = Syntax::Kind;

static OptionalParseResult absent(AsmParser &parser, const Usage &usage, const Twine &wanted) {
  if (usage.isOptional)
    return std::nullopt;
  return parser.emitError(parser.getCurrentLocation(), "expected ") << wanted;
}

/// Whether the next token starts a type or attribute that is written without its name.
static bool startsBody(AsmParser &parser, const Syntax &syntax, const Usage &usage) {
  char next = peekCharacter(parser);
  if (syntax.name.empty() || usage.isQualified || next == '#' || next == '!')
    return false;
  if (!usage.isOptional || StringRef("<([").contains(next))
    return true;
  StringRef word = peekKeyword(parser);
  return syntax.cases && !word.empty() && syntax.cases->valueOfText(word);
}

/// A dialect written in C++ parses only what starts with the name, so it is given that.
static Subject parseNameless(AsmParser &parser, StringRef name, Type type) {
  MLIRContext *context = parser.getContext();
  if (const Parametric *model = Parametric::find(name, context))
    return model->parseBody(parser, type);
  auto [dialect, mnemonic] = name.split('.');
  SMLoc place = parser.getCurrentLocation();
  std::string text = (dialect + "<" + mnemonic + " ").str();
  if (takeText(parser, text))
    return {};
  text += "\n>";
  Subject parsed = name.starts_with('!') ? Subject(parseType(text, context))
                                         : Subject(parseAttribute(text, context, type));
  if (!parsed)
    parser.emitError(place, "expected the parameters of ") << name;
  return parsed;
}

static void printNameless(AsmPrinter &printer, const Syntax &syntax, const Usage &usage,
                          auto value) {
  if (usage.isQualified || !isNamed(value, syntax.name)) {
    printer << value;
    return;
  }
  if (succeeded(printer.printAlias(value)))
    return;
  uint64_t before = printer.getStream().tell();
  if (const Parametric *model = Parametric::of(value)) {
    model->printBody(printer, parametersOf(value));
  } else {
    std::string text;
    llvm::raw_string_ostream stream(text);
    if constexpr (std::is_same_v<decltype(value), Type>)
      value.print(stream);
    else
      value.print(stream, /*elideType=*/true);
    auto [dialect, mnemonic] = StringRef(syntax.name).split('.');
    StringRef body = text;
    if (body.consume_front(syntax.name) ||
        (body.consume_front((dialect + "<" + mnemonic).str()) && body.consume_back(">")))
      printer.getStream() << body;
  }
  if (printer.getStream().tell() == before)
    printer << value;
}

OptionalParseResult parseValue(AsmParser &parser, const Syntax &syntax, const Usage &usage,
                               Type &value) {
  if (startsBody(parser, syntax, usage))
    return success(bool(value = dyn_cast_if_present<Type>(parseNameless(parser, syntax.name, {}))));
  return usage.isOptional ? parser.parseOptionalType(value)
                          : OptionalParseResult(parser.parseType(value));
}

void printValue(AsmPrinter &printer, const Syntax &syntax, const Usage &usage, Type value) {
  printNameless(printer, syntax, usage, value);
}

static OptionalParseResult parseAnyAttribute(AsmParser &parser, const Usage &usage,
                                             Attribute &value) {
  if (!usage.isOptional)
    return parser.parseAttribute(value, usage.type);
  return parser.parseOptionalAttribute(value, usage.type);
}

static OptionalParseResult parseCase(AsmParser &parser, const Syntax &syntax, const Usage &usage,
                                     Attribute &value) {
  const Enum &cases = *syntax.cases;
  StringRef word = peekKeyword(parser);
  if (peekCharacter(parser) != '"' && (word.empty() || !cases.valueOfText(word)))
    return absent(parser, usage, "one of: " + cases.listCases());
  uint64_t flags = 0;
  do {
    SMLoc place = parser.getCurrentLocation();
    std::string text;
    std::optional<uint64_t> found =
        parser.parseOptionalKeywordOrString(&text) ? std::nullopt : cases.valueOfText(text);
    if (!found)
      return parser.emitError(place, "expected one of: ") << cases.listCases();
    flags |= *found;
  } while (syntax.kind == Word::Enum && cases.hasFlags() &&
           acceptLiteral(parser, cases.isSeparatedByCommas() ? "," : "|"));
  value = cases.attributeOf(flags, parser.getContext());
  return success();
}

static OptionalParseResult parseInteger(AsmParser &parser, const Syntax &syntax, const Usage &usage,
                                        Attribute &value) {
  SMLoc place = parser.getCurrentLocation();
  APInt number;
  OptionalParseResult parsed = parser.parseOptionalInteger(number);
  if (!parsed.has_value())
    return absent(parser, usage, "an integer");
  if (failed(*parsed))
    return failure();
  MLIRContext *context = parser.getContext();
  Type type = syntax.kind == Word::Integer ? syntax.scalarType(context)
              : syntax.kind == Word::BigInteger
                  ? IntegerType::get(context, std::clamp(number.getSignificantBits(), 64U,
                                                         IntegerType::kMaxWidth))
                  : IntegerType::get(context, 1);
  unsigned width = type.getIntOrFloatBitWidth();
  // `true` comes as one bit, which has no sign.
  bool isNegative = number.getBitWidth() > 1 && number.isNegative();
  if (type.isUnsignedInteger() || width == 1 ? isNegative || !number.isIntN(width)
                                             : !number.isSignedIntN(width))
    return parser.emitError(place, "the integer does not fit ") << type;
  value =
      IntegerAttr::get(type, isNegative ? number.sextOrTrunc(width) : number.zextOrTrunc(width));
  return success();
}

static OptionalParseResult parseList(AsmParser &parser, const Syntax &syntax, Usage usage,
                                     Attribute &value) {
  if (syntax.isBracketed && !acceptLiteral(parser, "["))
    return absent(parser, usage, "'['");
  SmallVector<Attribute> items;
  // Nothing at all is an empty list.
  bool isOptional = std::exchange(usage.isOptional, true) && !syntax.isBracketed;
  do {
    OptionalParseResult parsed = parseValue(parser, *syntax.element, usage, items.emplace_back());
    if (!parsed.has_value() && isOptional)
      return std::nullopt;
    if (!parsed.has_value()) {
      items.clear();
      break;
    }
    if (failed(*parsed))
      return failure();
    usage.isOptional = false;
  } while (acceptLiteral(parser, ","));
  value = ArrayAttr::get(parser.getContext(), items);
  return syntax.isBracketed ? parser.parseRSquare() : ParseResult(success());
}

template <typename Visit>
static auto withDenseArrayClass(StringRef scalar, Visit visit) {
  return scalar == "i1"    ? visit(DenseBoolArrayAttr())
         : scalar == "i8"  ? visit(DenseI8ArrayAttr())
         : scalar == "i16" ? visit(DenseI16ArrayAttr())
         : scalar == "i32" ? visit(DenseI32ArrayAttr())
         : scalar == "f32" ? visit(DenseF32ArrayAttr())
         : scalar == "f64" ? visit(DenseF64ArrayAttr())
                           : visit(DenseI64ArrayAttr());
}

OptionalParseResult parseValue(AsmParser &parser, const Syntax &syntax, const Usage &usage,
                               Attribute &value) {
  MLIRContext *context = parser.getContext();
  char next = peekCharacter(parser);
  switch (syntax.kind) {
  case Word::Attribute:
    if (startsBody(parser, syntax, usage))
      return success(bool(
          value = dyn_cast_if_present<Attribute>(parseNameless(parser, syntax.name, usage.type))));
    if (usage.isOptional && syntax.opening && next != syntax.opening)
      return std::nullopt;
    return parseAnyAttribute(parser, usage, value);
  case Word::Type: {
    Type type;
    OptionalParseResult parsed = parseValue(parser, syntax, usage, type);
    value = type ? TypeAttr::get(type) : TypeAttr();
    return parsed;
  }
  case Word::Symbol:
    if (StringAttr symbol; !parser.parseOptionalSymbolName(symbol))
      return success(bool(value = symbol));
    return absent(parser, usage, "a symbol name");
  case Word::DenseArray:
    if (next != '[')
      return usage.isOptional ? OptionalParseResult() : parseAnyAttribute(parser, usage, value);
    value = withDenseArrayClass(syntax.name,
                                [&](auto array) { return decltype(array)::parse(parser, {}); });
    return success(bool(value));
  case Word::Enum:
  case Word::EnumKeyword:
    return parseCase(parser, syntax, usage, value);
  case Word::Flag:
    if (bool isSet = acceptLiteral(parser, "unit"); isSet || acceptLiteral(parser, "unit_absent"))
      return success(bool(value = BoolAttr::get(context, isSet)));
    return absent(parser, usage, "'unit'");
  case Word::Integer:
  case Word::BigInteger:
  case Word::Bool:
    return parseInteger(parser, syntax, usage, value);
  case Word::Float: {
    if (usage.isOptional && !llvm::isDigit(next) && next != '-')
      return std::nullopt;
    auto type = cast<FloatType>(syntax.scalarType(context));
    APFloat number(type.getFloatSemantics());
    if (parser.parseFloat(type.getFloatSemantics(), number))
      return failure();
    // A decimal comes as a double, whatever was asked for.
    bool losesInformation = false;
    number.convert(type.getFloatSemantics(), APFloat::rmNearestTiesToEven, &losesInformation);
    return success(bool(value = FloatAttr::get(type, number)));
  }
  case Word::String:
    if (std::string text; !parser.parseOptionalString(&text))
      return success(bool(value = StringAttr::get(context, text)));
    return absent(parser, usage, "a string");
  case Word::AffineMap:
    if (AffineMap map; next == '(')
      return success(!parser.parseAffineMap(map) && (value = AffineMapAttr::get(map)));
    return absent(parser, usage, "an affine map");
  case Word::List:
    return parseList(parser, syntax, usage, value);
  case Word::Custom:
    return parseAnyAttribute(parser, usage, value);
  }
}

static void printCase(AsmPrinter &printer, const Syntax &syntax, uint64_t value) {
  std::string text = syntax.cases->spell(value);
  bool isSeveral = syntax.cases->hasFlags() && llvm::popcount(value) > 1;
  if (isSeveral ? syntax.kind == Word::Enum : isKeyword(text))
    printer.getStream() << text;
  else
    printer.printString(text);
}

void printValue(AsmPrinter &printer, const Syntax &syntax, const Usage &usage, Attribute value) {
  switch (syntax.fits(value) ? syntax.kind : Word::Custom) {
  case Word::Attribute:
    return usage.type ? printer.printAttributeWithoutType(value)
                      : printNameless(printer, syntax, usage, value);
  case Word::Type:
    return printValue(printer, syntax, usage, cast<TypeAttr>(value).getValue());
  case Word::Symbol:
    return printer.printSymbolName(cast<StringAttr>(value));
  case Word::DenseArray:
    if (usage.isQualified)
      return printer.printAttribute(value);
    return withDenseArrayClass(syntax.name, [&](auto array) {
      auto typed = dyn_cast<decltype(array)>(value);
      typed ? typed.print(printer) : printer.printAttribute(value);
    });
  case Word::Enum:
  case Word::EnumKeyword:
    return printCase(printer, syntax, *syntax.cases->valueOf(value));
  case Word::Flag:
    printer.getStream() << (cast<BoolAttr>(value).getValue() ? "unit" : "unit_absent");
    return;
  case Word::Integer:
  case Word::BigInteger:
  case Word::Bool:
  case Word::Float:
  case Word::String:
    return printer.printAttributeWithoutType(value);
  case Word::AffineMap:
    return cast<AffineMapAttr>(value).getValue().print(printer.getStream());
  case Word::List:
    printer << (syntax.isBracketed ? "[" : "");
    llvm::interleaveComma(cast<ArrayAttr>(value), printer.getStream(), [&](Attribute item) {
      printValue(printer, *syntax.element, usage, item);
    });
    printer << (syntax.isBracketed ? "]" : "");
    return;
  case Word::Custom:
    return printer.printAttribute(value);
  }
}

} // namespace keel::define
