#include "define/format/Literals.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace keel::define {
namespace {

using Accept = ParseResult (AsmParser::*)();

/// A token comes before those that it starts with.
constexpr std::pair<StringRef, Accept> punctuation[] = {
    {",", &AsmParser::parseOptionalComma},     {":", &AsmParser::parseOptionalColon},
    {"(", &AsmParser::parseOptionalLParen},    {")", &AsmParser::parseOptionalRParen},
    {"<", &AsmParser::parseOptionalLess},      {">", &AsmParser::parseOptionalGreater},
    {"[", &AsmParser::parseOptionalLSquare},   {"]", &AsmParser::parseOptionalRSquare},
    {"{", &AsmParser::parseOptionalLBrace},    {"}", &AsmParser::parseOptionalRBrace},
    {"->", &AsmParser::parseOptionalArrow},    {"-", &AsmParser::parseOptionalMinus},
    {"=", &AsmParser::parseOptionalEqual},     {"?", &AsmParser::parseOptionalQuestion},
    {"+", &AsmParser::parseOptionalPlus},      {"*", &AsmParser::parseOptionalStar},
    {"/", &AsmParser::parseOptionalSlash},     {"|", &AsmParser::parseOptionalVerticalBar},
    {"...", &AsmParser::parseOptionalEllipsis}};

bool startsKeyword(char c) { return llvm::isAlpha(c) || c == '_'; }
bool continuesKeyword(char c) { return llvm::isAlnum(c) || c == '_' || c == '$' || c == '.'; }

/// Takes a token that is not punctuation, and returns its text.
FailureOr<std::string> takeWord(AsmParser &parser) {
  const char *start = parser.getCurrentLocation().getPointer();
  std::string text;
  llvm::raw_string_ostream stream(text);
  if (*start == '#' || *start == '!') {
    Attribute attribute;
    if (parser.parseAttribute(attribute))
      return failure();
    stream << attribute << ' ';
    return text;
  }
  StringAttr symbol;
  APInt integer;
  double real = 0;
  StringRef digits(start, std::strspn(start, "0123456789"));
  bool taken = digits.empty()         ? !parser.parseOptionalKeywordOrString(&text) ||
                                            !parser.parseOptionalSymbolName(symbol)
               : *digits.end() == '.' ? !parser.parseFloat(real)
                                      : !parser.parseInteger(integer);
  if (!taken)
    return parser.emitError(parser.getCurrentLocation(),
                            "expected the rest of a type or attribute");
  return std::string(start, parser.getCurrentLocation().getPointer());
}

} // namespace

bool isKeyword(StringRef text) {
  return !text.empty() && startsKeyword(text.front()) && llvm::all_of(text, continuesKeyword);
}

bool isPunctuation(StringRef text) {
  return llvm::is_contained(llvm::make_first_range(punctuation), text);
}

bool acceptLiteral(AsmParser &parser, StringRef literal) {
  if (startsKeyword(literal.front()))
    return !parser.parseOptionalKeyword(literal);
  for (auto [text, accept] : punctuation)
    if (text == literal)
      return !(parser.*accept)();
  return false;
}

ParseResult expectLiteral(AsmParser &parser, StringRef literal) {
  if (acceptLiteral(parser, literal))
    return success();
  return parser.emitError(parser.getCurrentLocation(), "expected '") << literal << "'";
}

StringRef peekKeyword(AsmParser &parser) {
  const char *start = parser.getCurrentLocation().getPointer(), *end = start;
  while (startsKeyword(*start) && continuesKeyword(*end))
    ++end;
  return StringRef(start, end - start);
}

ParseResult takeText(AsmParser &parser, std::string &text) {
  ptrdiff_t open = 0;
  do {
    const auto *mark =
        llvm::find_if(punctuation, [&](auto each) { return !(parser.*each.second)(); });
    if (mark != std::end(punctuation)) {
      text += mark->first;
      open += StringRef("(<[{").contains(mark->first) - StringRef(")>]}").contains(mark->first);
      continue;
    }
    FailureOr<std::string> word = takeWord(parser);
    if (failed(word))
      return failure();
    text += *word;
  } while (open > 0);
  return success();
}

} // namespace keel::define
