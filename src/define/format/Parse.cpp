#include "define/format/Format.h"

#include "define/format/Literals.h"

#include "llvm/ADT/SmallBitVector.h"

using namespace mlir;

namespace keel::define {

using Tag = Element::Tag;

class Format::Parser {
public:
  Parser(const Format &format, AsmParser &parser, MutableArrayRef<Parsed> parts)
      : format(format), parser(parser), parts(parts) {}

  ParseResult parse(ArrayRef<Element> elements);

private:
  OpAsmParser &opParser() const { return static_cast<OpAsmParser &>(parser); }

  /// With `isOptional`, nothing if the element does not start here.
  OptionalParseResult parse(const Element &element, bool isOptional);
  OptionalParseResult parseItems(const Field &field, bool isOptional,
                                 function_ref<OptionalParseResult(bool)> parseItem);
  OptionalParseResult parseVariable(const Element &element, bool isOptional);
  OptionalParseResult parseTypes(const Element &element, bool isOptional);
  OptionalParseResult parseNested(SmallVectorImpl<int32_t> *sizes, function_ref<size_t()> count,
                                  function_ref<OptionalParseResult()> parseList);
  ParseResult parseDictionary(const Element &element);
  ParseResult parseFunctionalType(const Element &element);
  OptionalParseResult parseUnnamed(const Element &element, bool isOptional);
  OptionalParseResult parseStruct(const Element &element, bool isOptional);
  ParseResult parseGroup(const Element &group);
  ParseResult parseClauses(const Element &clauses);

  const Format &format;
  AsmParser &parser;
  MutableArrayRef<Parsed> parts;
};

static bool hasFailed(OptionalParseResult result) { return result.has_value() && failed(*result); }

/// One item, or for a variadic field as many as there are. Nothing if there is none.
OptionalParseResult Format::Parser::parseItems(const Field &field, bool isOptional,
                                               function_ref<OptionalParseResult(bool)> parseItem) {
  OptionalParseResult result = parseItem(isOptional || field.mayBeAbsent());
  while (field.arity >= Arity::Many && result.has_value() && succeeded(*result) &&
         !parser.parseOptionalComma())
    result = parseItem(false);
  return result;
}

OptionalParseResult Format::Parser::parseNested(SmallVectorImpl<int32_t> *sizes,
                                                function_ref<size_t()> count,
                                                function_ref<OptionalParseResult()> parseList) {
  if (peekCharacter(parser) != '(')
    return std::nullopt;
  return parser.parseCommaSeparatedList([&]() -> ParseResult {
    size_t before = count();
    if (parser.parseLParen() || hasFailed(parseList()))
      return failure();
    if (sizes)
      sizes->push_back(count() - before);
    return parser.parseRParen();
  });
}

OptionalParseResult Format::Parser::parseVariable(const Element &element, bool isOptional) {
  const Field &field = format.fieldOf(element.variable);
  Parsed &part = parts[element.variable];
  if (element.isImplied) {
    MLIRContext *context = parser.getContext();
    part.attribute = field.arity == Arity::Unit ? Attribute(UnitAttr::get(context))
                                                : BoolAttr::get(context, true);
    return success();
  }
  if (field.isAttribute())
    return parseValue(parser, field.syntax,
                      {isOptional || field.arity == Arity::Optional || field.arity == Arity::Unit,
                       element.isQualified, field.builtType(parser.getContext())},
                      part.attribute);

  auto parseItem = [&](bool mayBeAbsent) -> OptionalParseResult {
    char opening = field.kind == Kind::Operand ? '%' : field.kind == Kind::Region ? '{' : '^';
    if (mayBeAbsent && peekCharacter(parser) != opening)
      return std::nullopt;
    if (field.kind == Kind::Operand)
      return opParser().parseOperand(part.operands.emplace_back());
    if (field.kind == Kind::Region)
      return opParser().parseRegion(*part.regions.emplace_back(std::make_unique<Region>()));
    return opParser().parseSuccessor(part.successors.emplace_back());
  };
  auto parseList = [&] { return parseItems(field, isOptional, parseItem); };
  if (field.arity == Arity::Nested)
    return parseNested(&part.sizes, [&] { return part.operands.size(); }, parseList);
  return parseList();
}

OptionalParseResult Format::Parser::parseTypes(const Element &element, bool isOptional) {
  const Field &field = format.fieldOf(element.variable);
  SmallVectorImpl<Type> &types = parts[element.variable].types;
  auto parseList = [&] {
    return parseItems(field, isOptional, [&](bool mayBeAbsent) {
      Type type;
      OptionalParseResult result =
          parseValue(parser, field.syntax,
                     {mayBeAbsent, element.isQualified || field.arity >= Arity::Many}, type);
      if (type)
        types.push_back(type);
      return result;
    });
  };
  if (field.arity == Arity::Nested)
    return parseNested(nullptr, [&] { return types.size(); }, parseList);
  return parseList();
}

ParseResult Format::Parser::parseDictionary(const Element &element) {
  Attribute &dictionary = parts[element.variable].attribute;
  if (element.tag == Tag::PropDict)
    return failure(!parser.parseOptionalLess() &&
                   (parser.parseAttribute(dictionary) || parser.parseGreater()));
  NamedAttrList attributes;
  if (element.text == "attr-dict" ? parser.parseOptionalAttrDict(attributes)
                                  : parser.parseOptionalAttrDictWithKeyword(attributes))
    return failure();
  if (!attributes.empty())
    dictionary = attributes.getDictionary(parser.getContext());
  return success();
}

ParseResult Format::Parser::parseFunctionalType(const Element &element) {
  FunctionType type;
  if (parser.parseType(type))
    return failure();
  llvm::append_range(parts[element.children[0].variable].types, type.getInputs());
  llvm::append_range(parts[element.children[1].variable].types, type.getResults());
  return success();
}

/// `params`: values with commas between them, of which the last may be left out.
OptionalParseResult Format::Parser::parseUnnamed(const Element &element, bool isOptional) {
  ArrayRef<Element> rest = element.children;
  auto mayEnd = [&] {
    return llvm::all_of(
        rest, [&](const Element &each) { return format.fieldOf(each.variable).mayBeAbsent(); });
  };
  while (!rest.empty()) {
    bool isFirst = rest.size() == element.children.size();
    OptionalParseResult result =
        parse(rest.front(),
              (isFirst && isOptional) || format.fieldOf(rest.front().variable).mayBeAbsent());
    if (hasFailed(result) || (isFirst && !result.has_value() && mayEnd()))
      return result;
    rest = rest.drop_front();
    if (!rest.empty() && result.has_value() && !acceptLiteral(parser, ","))
      return mayEnd() ? success() : expectLiteral(parser, ",");
  }
  return success();
}

OptionalParseResult Format::Parser::parseStruct(const Element &element, bool isOptional) {
  if (element.text == "params")
    return parseUnnamed(element, isOptional);
  ArrayRef<Element> children = element.children;
  auto nameOf = [&](const Element &child) -> StringRef {
    return format.fieldOf(child.variable).name;
  };
  llvm::SmallBitVector seen(children.size());
  if (peekKeyword(parser).empty() && isOptional)
    return std::nullopt;
  for (bool hasMore = !peekKeyword(parser).empty(); hasMore;
       hasMore = !seen.all() && acceptLiteral(parser, ",")) {
    SMLoc place = parser.getCurrentLocation();
    StringRef name;
    if (parser.parseKeyword(&name) || parser.parseEqual())
      return failure();
    size_t index =
        llvm::find_if(children, [&](const Element &child) { return nameOf(child) == name; }) -
        children.begin();
    if (index == children.size() || seen[index])
      return parser.emitError(place, "duplicate or unknown struct parameter name: ") << name;
    seen.set(index);
    if (hasFailed(parse(children[index], /*isOptional=*/false)))
      return failure();
  }
  for (auto [index, child] : llvm::enumerate(children))
    if (!seen[index] && !format.fieldOf(child.variable).mayBeAbsent())
      return parser.emitError(parser.getCurrentLocation(), "struct is missing required parameter: ")
             << nameOf(child);
  return success();
}

ParseResult Format::Parser::parseGroup(const Element &group) {
  ArrayRef<Element> elements = ArrayRef(group.children).drop_while(isBlank);
  OptionalParseResult first = parse(elements.front(), /*isOptional=*/true);
  if (!first.has_value())
    return parse(group.otherwise);
  return failure(failed(*first) || parse(elements.drop_front()));
}

ParseResult Format::Parser::parseClauses(const Element &clauses) {
  llvm::SmallBitVector seen(clauses.children.size());
  while (true) {
    SMLoc place = parser.getCurrentLocation();
    auto clause = llvm::find_if(clauses.children, [&](const Element &each) {
      return acceptLiteral(parser, each.children.front().text);
    });
    if (clause == clauses.children.end())
      return success();
    size_t index = clause - clauses.children.begin();
    if (seen[index])
      return parser.emitError(place, "the clause '")
             << clause->children.front().text << "' can appear only once";
    seen.set(index);
    if (parse(ArrayRef(clause->children).drop_front()))
      return failure();
  }
}

OptionalParseResult Format::Parser::parse(const Element &element, bool isOptional) {
  switch (element.tag) {
  case Tag::Literal:
    if (!isOptional)
      return expectLiteral(parser, element.text);
    return acceptLiteral(parser, element.text) ? OptionalParseResult(success()) : std::nullopt;
  case Tag::Variable:
    return parseVariable(element, isOptional);
  case Tag::Types:
    return parseTypes(element, isOptional);
  case Tag::FunctionalType:
    return parseFunctionalType(element);
  case Tag::AttrDict:
  case Tag::PropDict:
    return parseDictionary(element);
  case Tag::Struct:
    return parseStruct(element, isOptional);
  case Tag::Custom:
    return element.directive->parse(parser, format, element, parts, isOptional);
  case Tag::Group:
    return parseGroup(element);
  case Tag::Clauses:
    return parseClauses(element);
  default:
    return success();
  }
}

ParseResult Format::Parser::parse(ArrayRef<Element> elements) {
  return failure(llvm::any_of(
      elements, [&](const Element &each) { return hasFailed(parse(each, /*isOptional=*/false)); }));
}

ParseResult Format::parse(AsmParser &parser, MutableArrayRef<Parsed> parts) const {
  return Parser(*this, parser, parts).parse(elements);
}

} // namespace keel::define
