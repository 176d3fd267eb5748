#include "context/Nesting.h"

#include "context/Context.h"
#include "context/Plain.h"
#include "lifetime/Edit.h"

using namespace mlir;

namespace keel {
namespace {

class Depths : public Context::State {
public:
  /// The depth of `value`, or more than `allowed` as soon as that is certain.
  template <typename T>
  unsigned of(T value, unsigned allowed) {
    size_t start = visits++;
    if (unsigned known = depths.lookup(value.getAsOpaquePointer()))
      return known;
    if (allowed == 0)
      return 1;
    unsigned deepest = 0;
    auto visit = [&](auto part) {
      if (part && deepest < allowed)
        deepest = std::max(deepest, of(part, allowed - 1));
    };
    bool mayRecur = false;
    if constexpr (std::is_same_v<T, AffineExpr>) {
      if (auto binary = dyn_cast<AffineBinaryOpExpr>(value)) {
        visit(binary.getLHS());
        visit(binary.getRHS());
      }
    } else {
      // A recursive type, such as an identified LLVM struct, is cut off where it meets itself.
      mayRecur = value.template hasTrait<mlir::detail::StorageUserTrait::IsMutable>();
      if (mayRecur)
        depths[value.getAsOpaquePointer()] = 1;
      value.walkImmediateSubElements([&](Attribute part) { visit(part); },
                                     [&](Type part) { visit(part); });
    }
    if (deepest >= allowed)
      depths.erase(value.getAsOpaquePointer());
    else if (mayRecur || visits - start > quickToRedo)
      depths[value.getAsOpaquePointer()] = deepest + 1;
    return deepest + 1;
  }

private:
  /// Visiting this many parts again costs less than an entry in a large table.
  static constexpr size_t quickToRedo = 4;

  llvm::DenseMap<const void *, unsigned> depths;
  size_t visits = 0;
};

template <typename T>
bool isTooDeep(T value) {
  auto &depths = Context::of(value.getContext()).template state<Depths>();
  return depths.of(value, maxNestingDepth) > maxNestingDepth;
}

template <typename T>
void check(T value, StringRef noun) {
  if (isTooDeep(value))
    throwValueError("the {0} nests more than {1} levels deep", noun, maxNestingDepth);
}

/// The characters that measureNesting() has a case for. It reads all text that is parsed.
constexpr auto isSignificant = [] {
  std::array<bool, 256> table{};
  for (unsigned char character : std::string_view("\"/#!,:=-+*d{([<})]>"))
    table[character] = true;
  return table;
}();

/// Where the string that opens at `quote` closes.
const char *skipString(const char *quote, const char *end) {
  const char *at = quote + 1;
  while (at < end && *at != '"' && *at != '\n')
    at += *at == '\\' ? 2 : 1;
  return at;
}

} // namespace

void checkNesting(Type type) {
  if (!isPlain(type))
    check(type, "type");
}
void checkNesting(Attribute attribute) {
  if (!isPlain(attribute))
    check(attribute, isa<LocationAttr>(attribute) ? "location" : "attribute");
}
void checkNesting(AffineExpr expression) { check(expression, "affine expression"); }

Operation *findOverlyNestedPart(Operation *root) {
  Operation *found = nullptr;
  auto isDeepValue = [](Value value) {
    return isTooDeep(value.getType()) || isTooDeep<Attribute>(LocationAttr(value.getLoc()));
  };
  root->walk([&](Operation *op) {
    bool isDeep = isTooDeep<Attribute>(LocationAttr(op->getLoc())) ||
                  llvm::any_of(op->getResults(), isDeepValue);
    for (NamedAttribute attribute : op->getAttrs())
      isDeep |= isTooDeep(attribute.getValue());
    for (Region &region : op->getRegions())
      for (Block &block : region)
        isDeep |= llvm::any_of(block.getArguments(), isDeepValue);
    found = isDeep ? op : found;
  });
  return found;
}

TextNesting measureNesting(StringRef text) {
  // A level takes up to two brackets, as in `({`, and the deepest op can hold the deepest
  // attribute.
  constexpr int maxBraces = maxRegionDepth + maxNestingDepth;
  constexpr int maxBrackets = 2 * maxBraces;
  // Each operator of an affine expression is a level too, with no bracket to show for it.
  constexpr int maxOperators = 8 * maxNestingDepth;
  int braces = 0, brackets = 0, operators = 0;
  size_t deepest = 0, aliases = 0;
  for (const char *at = text.begin(), *end = text.end(); at < end; ++at) {
    if (!isSignificant[static_cast<unsigned char>(*at)])
      continue;
    char next = at + 1 < end ? at[1] : '\0';
    switch (*at) {
    case '"':
      at = skipString(at, end);
      break;
    case '/':
      if (next == '/')
        at = std::find_if(at, end, [](char c) { return c == '\n' || c == '\r'; });
      break;
    case '#':
    case '!':
      aliases += brackets == 0;
      break;
    case ',':
    case ':':
    case '=':
      operators = 0;
      break;
    case '-':
      if (next == '>') {
        ++at;
        break;
      }
      [[fallthrough]];
    case '+':
    case '*':
      if (++operators > maxOperators)
        return {at};
      break;
    case 'd':
      // In `mod`, `floordiv` and `ceildiv`.
      if ((StringRef(text.begin(), at - text.begin()).ends_with("mo") ||
           StringRef(at, end - at).starts_with("div")) &&
          ++operators > maxOperators)
        return {at};
      break;
    case '{':
      ++braces;
      operators = 0;
      [[fallthrough]];
    case '(':
    case '[':
    case '<':
      brackets += *at != '<' || next != '=';
      deepest = std::max<size_t>(deepest, brackets);
      if (braces > maxBraces || brackets > maxBrackets)
        return {at};
      break;
    case '}':
      braces -= braces > 0;
      [[fallthrough]];
    case ')':
    case ']':
    case '>':
      brackets -= brackets > 0;
      break;
    default:
      break;
    }
  }
  // Each alias can hold the one before it, and a bracket can be two levels.
  return {nullptr, 2 * (aliases + 1) * deepest > maxNestingDepth};
}

} // namespace keel
