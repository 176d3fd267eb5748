#include "define/format/Element.h"

#include "define/cpp/Tokens.h"
#include "define/format/Literals.h"
#include "python/Errors.h"

#include "llvm/Support/SaveAndRestore.h"

using llvm::StringRef;
using llvm::Twine;

namespace keel::define {
namespace {

using Tag = Element::Tag;

constexpr unsigned maxDepth = 32;

class Reader {
public:
  explicit Reader(StringRef format) : format(format), tokens(format) {}

  /// Stops before one of `ends`.
  std::vector<Element> sequence(std::initializer_list<StringRef> ends);

private:
  size_t offset() const { return tokens.peek().data() - format.data(); }
  [[noreturn]] void fail(size_t at, const Twine &message) const {
    throwBadFormat(format, at, message);
  }
  void expect(StringRef token) {
    if (!tokens.accept(token))
      fail(offset(), "expected '" + token + "'");
  }

  Element element();
  Element literal();
  Element group();
  Element directive();
  std::vector<Element> arguments();
  Element soleArgument(std::initializer_list<Tag> allowed, StringRef description);
  Element typesOf(Element variable) const;

  StringRef format;
  Tokens tokens;
  unsigned depth = 0;
};

std::vector<Element> Reader::sequence(std::initializer_list<StringRef> ends) {
  std::vector<Element> elements;
  while (!llvm::is_contained(ends, tokens.peek())) {
    if (tokens.peek().empty())
      expect(*ends.begin());
    elements.push_back(element());
    elements.back().isAnchor = tokens.accept("^");
  }
  return elements;
}

Element Reader::element() {
  llvm::SaveAndRestore deeper(depth, depth + 1);
  StringRef token = tokens.peek();
  if (depth > maxDepth)
    fail(offset(), "the format nests too deeply");
  if (token.starts_with('`'))
    return literal();
  if (token == "(")
    return group();
  if (Tokens::isName(token))
    return directive();
  if (token.size() < 2 || (token.front() != '$' && (token.front() != '"' || token.back() != '"')))
    fail(offset(), "expected a literal in backquotes, a $variable, a directive or a group");
  Element found{token.front() == '$' ? Tag::Variable : Tag::Code, offset(), tokens.take().str()};
  if (found.tag == Tag::Code)
    found.text = token.drop_front().drop_back().str();
  return found;
}

Element Reader::literal() {
  size_t at = offset();
  StringRef text = tokens.take().drop_front();
  if (!text.consume_back("`"))
    fail(at, "this literal has no closing backquote");
  if (text.empty() || text == " ")
    return {text.empty() ? Tag::NoSpace : Tag::Space, at};
  // Python has made a line end of it, unless the string was raw.
  if (text == "\\n" || text == "\n")
    return {Tag::Newline, at};
  if (!isKeyword(text) && !isPunctuation(text))
    fail(at, "a literal must be one keyword or one of MLIR's punctuation marks");
  return {Tag::Literal, at, text.str()};
}

Element Reader::group() {
  Element found{Tag::Group, offset()};
  auto branch = [&] {
    expect("(");
    std::vector<Element> elements = sequence({")"});
    expect(")");
    return elements;
  };
  found.children = branch();
  if (tokens.accept(":"))
    found.otherwise = branch();
  expect("?");
  return found;
}

std::vector<Element> Reader::arguments() {
  std::vector<Element> found;
  expect("(");
  while (!tokens.accept(")")) {
    if (!found.empty())
      expect(",");
    found.push_back(element());
  }
  return found;
}

Element Reader::soleArgument(std::initializer_list<Tag> allowed, StringRef description) {
  size_t at = offset();
  std::vector<Element> found = arguments();
  if (found.size() != 1 || !llvm::is_contained(allowed, found.front().tag))
    fail(at + 1, "expected " + description);
  return std::move(found.front());
}

Element Reader::typesOf(Element variable) const {
  if (variable.tag != Tag::Variable)
    fail(variable.offset, "expected a variable, 'operands' or 'results'");
  variable.tag = Tag::Types;
  return variable;
}

Element Reader::directive() {
  size_t at = offset();
  std::string name = tokens.take().str();
  while (tokens.accept("-"))
    name += "-" + tokens.take().str();

  if (llvm::is_contained({"operands", "results", "regions", "successors", "params"},
                         StringRef(name)))
    return {Tag::Variable, at, name};
  if (name == "attr-dict" || name == "attr-dict-with-keyword" || name == "prop-dict")
    return {name == "prop-dict" ? Tag::PropDict : Tag::AttrDict, at, name};
  if (name == "type")
    return typesOf(soleArgument({Tag::Variable}, "a variable, 'operands' or 'results'"));
  if (name == "qualified" || name == "ref") {
    Element inner =
        soleArgument({Tag::Variable, Tag::Types, Tag::AttrDict}, "a variable or its type");
    (name == "ref" ? inner.isReference : inner.isQualified) = true;
    return inner;
  }
  if (name == "functional-type") {
    std::vector<Element> both = arguments();
    if (both.size() != 2)
      fail(at, "functional-type takes the inputs and the results");
    return {Tag::FunctionalType, at, name, {typesOf(both[0]), typesOf(both[1])}};
  }
  if (name == "struct")
    return {Tag::Struct, at, name, arguments()};
  if (name == "custom") {
    expect("<");
    if (!Tokens::isName(tokens.peek()))
      fail(offset(), "expected the name of the directive");
    name = tokens.take().str();
    expect(">");
    return {Tag::Custom, at, name, arguments()};
  }
  if (name != "oilist")
    fail(at,
         "there is no directive '" + name + "'; a keyword needs backquotes, and a variable a $");
  Element clauses{Tag::Clauses, at, name};
  expect("(");
  do
    clauses.children.push_back({Tag::Group, offset(), "", sequence({")", "|"})});
  while (tokens.accept("|"));
  expect(")");
  return clauses;
}

} // namespace

void throwBadFormat(StringRef format, size_t offset, const Twine &message) {
  size_t start = format.take_front(offset).rfind('\n') + 1;
  StringRef line = format.drop_front(start).split('\n').first, shown = line.ltrim();
  size_t column = offset - start - std::min(offset - start, line.size() - shown.size());
  throwValueError("assembly_format: {0}\n  {1}\n  {2}^", message.str(), shown.rtrim(),
                  std::string(column, ' '));
}

std::vector<Element> readElements(StringRef format) { return Reader(format).sequence({""}); }

} // namespace keel::define
