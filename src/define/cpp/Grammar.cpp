#include "define/cpp/Compiler.h"

#include "llvm/Support/JSON.h"
#include "llvm/Support/SaveAndRestore.h"

using llvm::ArrayRef;
using llvm::StringRef;

namespace keel::define {

/// Compiling and evaluating both recurse.
static constexpr unsigned maxDepth = 200;

Expression::Expression(StringRef text, Loader &loader, Members members) {
  Compiler(text, loader, members, *this).compile();
}

void Expression::require(Loader &loader) const {
  for (const Missing &each : missing)
    loader.lack(each);
}

Datum Expression::operator()(Frame frame) const {
  frame.locals.resize(numLocals);
  return code(frame);
}

void Compiler::compile() {
  std::string text = tokens.remaining().trim().str();
  try {
    result.code = expression();
    tokens.accept(";");
    expect("");
  } catch (const Unsupported &error) {
    // What has no name goes by its text.
    nb::handle function = loader.supplied(text);
    result.code = function ? callPython(function, {placeholder("$_self")}) : constantCode({});
    if (!function)
      result.missing.push_back({error.name.empty() ? text : error.name, "", error.reason});
  }
}

void Compiler::unexpected() const {
  throw Unsupported("", ("its C++ cannot be read at '" + tokens.peek() + "'").str());
}

void Compiler::expect(StringRef token) {
  if (!tokens.accept(token))
    unexpected();
}

void Compiler::skipPast(StringRef closing) {
  for (size_t open = 0; open || !tokens.accept(closing);) {
    if (tokens.peek().empty())
      unexpected();
    StringRef token = tokens.take();
    open += token == "(";
    open -= token == ")" && open;
  }
}

std::string Compiler::qualifiedName() {
  std::string name;
  tokens.accept("::");
  do {
    if (!Tokens::isName(tokens.peek()))
      unexpected();
    name += (name.empty() ? "" : "::") + tokens.take().str();
  } while (tokens.accept("::"));
  return plainName(name).str();
}

/// Only a call or a construction follows them here, which tells them from a comparison.
std::vector<std::string> Compiler::templateArguments() {
  Tokens ahead = tokens;
  if (!ahead.accept("<"))
    return {};
  std::vector<std::string> found(1);
  for (size_t open = 1; true;) {
    StringRef token = ahead.take();
    open += (token == "<") - (token == ">");
    if (!open)
      break;
    if (token.empty() || StringRef("();&&||").contains(token))
      return {};
    if (token == "," && open == 1)
      found.emplace_back();
    else
      found.back() += token;
  }
  if (ahead.peek() != "(" && ahead.peek() != "{")
    return {};
  tokens = ahead;
  for (std::string &name : found)
    name = plainName(name).str();
  return found;
}

Compiler::Arguments Compiler::arguments(StringRef closing) {
  Arguments given;
  while (!tokens.accept(closing)) {
    if (!given.empty())
      expect(",");
    given.push_back(expression());
  }
  return given;
}

Code Compiler::expression() {
  Code condition = binary(0);
  if (!tokens.accept("?"))
    return condition;
  Code ifTrue = expression();
  expect(":");
  return [=, ifFalse = expression()](Frame &frame) {
    return condition(frame).isTrue() ? ifTrue(frame) : ifFalse(frame);
  };
}

template <typename Number>
static Datum compare(StringRef sign, Number left, Number right) {
  if (sign.starts_with("<"))
    return sign == "<" ? left < right : left <= right;
  return sign == ">" ? left > right : left >= right;
}

static Datum operateOnIntegers(StringRef sign, int64_t left, int64_t right) {
  // These wrap round.
  uint64_t first = left, second = right;
  switch (sign.front()) {
  case '|':
    return first | second;
  case '^':
    return first ^ second;
  case '&':
    return first & second;
  case '+':
    return first + second;
  case '-':
    return first - second;
  case '*':
    return first * second;
  case '/':
    return right == 0 ? Datum() : right == -1 ? Datum(-first) : Datum(left / right);
  case '%':
    return right == 0 ? Datum() : right == -1 ? Datum(0) : Datum(left % right);
  default:
    if (sign == "<<")
      return second < 64 ? Datum(first << second) : Datum();
    return compare(sign, left, right);
  }
}

static Datum operate(StringRef sign, const Datum &left, const Datum &right) {
  if (left.is<Undefined>() || right.is<Undefined>())
    return {};
  if (sign == "==" || sign == "!=")
    return left.equals(right) == (sign == "==");
  if (left.as<int64_t>() && right.as<int64_t>())
    return operateOnIntegers(sign, *left.as<int64_t>(), *right.as<int64_t>());
  std::optional<double> first = left.as<double>(), second = right.as<double>();
  if (!first || !second)
    return {};
  switch (sign.front()) {
  case '+':
    return *first + *second;
  case '-':
    return *first - *second;
  case '*':
    return *first * *second;
  case '/':
    return *first / *second;
  case '<':
  case '>':
    return compare(sign, *first, *second);
  default:
    return {};
  }
}

Code Compiler::binary(size_t level) {
  static const std::vector<StringRef> levels[] = {
      {"||"}, {"&&"},     {"|"},          {"^"}, {"&"}, {"==", "!="}, {"<", "<=", ">", ">="},
      {"<<"}, {"+", "-"}, {"*", "/", "%"}};
  if (level == std::size(levels))
    return unary();
  Code first = binary(level + 1);
  std::vector<std::pair<std::string, Code>> rest;
  while (llvm::is_contained(levels[level], tokens.peek())) {
    std::string sign = tokens.take().str();
    rest.emplace_back(sign, binary(level + 1));
  }
  if (rest.empty())
    return first;
  if (level < 2)
    return [first, rest, endsAt = level == 0](Frame &frame) {
      Datum value = first(frame);
      for (auto next = rest.begin(); next != rest.end() && value.isTrue() != endsAt; ++next)
        value = next->second(frame);
      return value.is<Undefined>() ? value : Datum(value.isTrue());
    };
  return [first, rest](Frame &frame) {
    Datum value = first(frame);
    for (const auto &[sign, next] : rest)
      value = operate(sign, value, next(frame));
    return value;
  };
}

Code Compiler::unary() {
  llvm::SaveAndRestore deeper(depth, depth + 1);
  if (depth > maxDepth)
    throw Unsupported("", "its C++ nests too deeply");
  auto apply = [&](Datum (*function)(const Datum &)) -> Code {
    return [function, operand = unary()](Frame &frame) {
      Datum value = operand(frame);
      return value.is<Undefined>() ? value : function(value);
    };
  };
  if (tokens.accept("!"))
    return apply([](const Datum &value) { return Datum(!value.isTrue()); });
  if (tokens.accept("-"))
    return apply([](const Datum &value) { return operate("-", 0, value); });
  if (tokens.accept("~"))
    return apply([](const Datum &value) { return operate("^", -1, value); });
  if (tokens.accept("*"))
    return apply([](const Datum &value) {
      const List *ahead = std::get_if<List>(&value);
      return !ahead ? value : ahead->empty() ? Datum() : ahead->front();
    });
  return postfix(primary()).code;
}

Compiler::Term Compiler::postfix(Term term) {
  for (llvm::SaveAndRestore chain(depth); ++depth <= maxDepth;) {
    if (tokens.accept(".") || tokens.accept("->")) {
      tokens.accept("template");
      std::string name = qualifiedName();
      std::vector<std::string> classes = templateArguments();
      expect("(");
      term = method(term, name, classes, arguments(")"));
    } else if (tokens.accept("[")) {
      term = {applyCode(
          [](ArrayRef<Datum> both) {
            std::optional<List> items = both[0].as<List>();
            std::optional<int64_t> index = both[1].as<int64_t>();
            return items && index && uint64_t(*index) < items->size() ? (*items)[*index] : Datum();
          },
          {term.code, expression()})};
      expect("]");
    } else if (tokens.accept("(")) {
      Arguments given = arguments(")");
      given.insert(given.begin(), term.code);
      term = {applyCode(
          [](ArrayRef<Datum> all) {
            return all[0].is<Lambda>() ? std::get<Lambda>(all[0])(all.drop_front()) : Datum();
          },
          given)};
    } else {
      return term;
    }
  }
  throw Unsupported("", "its C++ nests too deeply");
}

Code Compiler::number(StringRef text) const {
  if (uint64_t integer = 0; !text.rtrim("uUlL").getAsInteger(0, integer))
    return constantCode(integer);
  if (double real = 0; !text.rtrim("fF").getAsDouble(real))
    return constantCode(real);
  unexpected();
}

/// JSON has the escapes that C++ strings in .td files use.
static std::optional<std::string> unquoted(StringRef literal) {
  std::optional<llvm::json::Value> value = llvm::expectedToOptional(llvm::json::parse(literal));
  return value && value->getAsString() ? std::optional(value->getAsString()->str()) : std::nullopt;
}

Compiler::Term Compiler::primary() {
  StringRef token = tokens.peek();
  if (tokens.accept("(")) {
    // A cast in C's style changes nothing here.
    if (Tokens ahead = tokens; ahead.peek() == "::" || Tokens::isName(ahead.peek())) {
      while (ahead.peek() == "::" || Tokens::isName(ahead.peek()))
        ahead.take();
      if (ahead.accept(")") &&
          (Tokens::isName(ahead.peek()) || ahead.peek().starts_with("$") || ahead.peek() == "::")) {
        tokens = ahead;
        return {unary()};
      }
    }
    Code inner = expression();
    expect(")");
    return {inner};
  }
  if (tokens.accept("{"))
    return {applyCode([](ArrayRef<Datum> items) { return Datum(items); }, arguments("}"))};
  if (tokens.accept("["))
    return {lambda()};
  if (tokens.accept("$named"))
    return {named()};
  if (token.starts_with("$"))
    return {placeholder(tokens.take())};
  if (!token.empty() && llvm::isDigit(token.front()))
    return {number(tokens.take())};
  if (std::optional<std::string> text = token.starts_with("\"") ? unquoted(token) : std::nullopt)
    return tokens.take(), Term{constantCode(*text)};

  std::string name = qualifiedName();
  std::vector<std::string> classes = templateArguments();
  if (tokens.accept("{"))
    return call(name, classes,
                {applyCode([](ArrayRef<Datum> items) { return Datum(items); }, arguments("}"))});
  if (llvm::is_contained(llvm::make_first_range(locals), name) || !tokens.accept("("))
    return {variable(name)};
  // The first pair only makes the object that compares.
  if (name == "equal_to" && tokens.accept(")"))
    expect("(");
  return call(name, classes, arguments(")"));
}

unsigned Compiler::declare(StringRef name) {
  return locals.emplace_back(name, result.numLocals++).second;
}

Code Compiler::lambda() {
  llvm::SaveAndRestore scope(locals);
  skipPast("]");
  unsigned first = result.numLocals;
  expect("(");
  for (StringRef previous; previous != ")";) {
    if (tokens.peek().empty())
      unexpected();
    if ((tokens.peek() == "," || tokens.peek() == ")") && Tokens::isName(previous))
      declare(previous);
    previous = tokens.take();
  }
  unsigned count = result.numLocals - first;
  skipPast("{");
  auto body = std::make_shared<Code>(statements());
  return [=](Frame &frame) {
    return Datum(Lambda([&frame, first, count, &code = *body](ArrayRef<Datum> given) {
      if (given.size() != count)
        return Datum();
      llvm::copy(given, frame.locals.begin() + first);
      return code(frame);
    }));
  };
}

/// Declarations and `if (...) return ...;`, then a `return` and the closing brace.
Code Compiler::statements() {
  llvm::SaveAndRestore deeper(depth, depth + 1);
  auto returned = [&] {
    expect("return");
    Code value = expression();
    expect(";");
    return value;
  };
  if (tokens.peek() == "return") {
    Code value = returned();
    expect("}");
    return value;
  }
  if (tokens.accept("if")) {
    expect("(");
    Code condition = expression();
    expect(")");
    bool isBraced = tokens.accept("{");
    Code value = isBraced ? statements() : returned();
    return [=, rest = statements()](Frame &frame) {
      return condition(frame).isTrue() ? value(frame) : rest(frame);
    };
  }
  StringRef name;
  for (; !tokens.accept("="); name = tokens.take())
    if (!Tokens::isName(tokens.peek()) &&
        !llvm::is_contained({"::", "<", ">", "&", "*"}, tokens.peek()))
      unexpected();
  Code value = expression();
  expect(";");
  unsigned place = declare(name);
  return [=, rest = statements()](Frame &frame) {
    frame.locals[place] = value(frame);
    return rest(frame);
  };
}

/// `$named("Name"..., "File.td:1", (subject), (condition))`, as mlir-pygen marks a predicate.
Code Compiler::named() {
  expect("(");
  std::vector<std::string> names;
  while (std::optional<std::string> name = unquoted(tokens.peek()))
    names.push_back(*name), tokens.take();
  expect(",");
  std::string where = unquoted(tokens.take()).value_or("");
  expect(",");

  Tokens atSubject = tokens;
  for (const std::string &name : names)
    if (nb::handle function = loader.supplied(name)) {
      Code subject = expression();
      skipPast(")");
      return callPython(function, {subject});
    }
  skipPast(",");
  try {
    Code condition = expression();
    expect(")");
    return condition;
  } catch (const Unsupported &error) {
    // What is wrong with the subject is for the predicate around this one to answer for.
    tokens = atSubject;
    expression();
    // A summary is a name only for want of another.
    bool isNamed =
        !names.empty() && !StringRef(names.front()).contains(' ') && !names.front().empty();
    result.missing.push_back(
        {isNamed || (error.name.empty() && !names.empty()) ? names.front() : error.name, where,
         error.reason});
    skipPast(")");
    return constantCode({});
  }
}

} // namespace keel::define
