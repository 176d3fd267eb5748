#include "define/format/Format.h"

#include "define/format/Literals.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace keel::define {

using Tag = Element::Tag;

static constexpr StringRef wholeNames[] = {"operands",   "results",   "regions",
                                           "successors", "attr-dict", "prop-dict"};

const Field &Format::fieldOf(unsigned variable) const {
  static const std::vector<Field> &wholes = *[] {
    auto *made = new std::vector<Field>(numWholes);
    Kind kinds[] = {Kind::Operand,   Kind::Result,    Kind::Region,
                    Kind::Successor, Kind::Attribute, Kind::Attribute};
    for (auto [field, name, kind] : llvm::zip_equal(*made, wholeNames, kinds)) {
      field.name = name;
      field.kind = kind;
      field.arity = field.isAttribute() ? Arity::Optional : Arity::Many;
    }
    return made;
  }();
  return variable < fields.size() ? fields[variable] : wholes[variable - fields.size()];
}

class Format::Checker {
public:
  Checker(Format &format, Loader &loader) : format(format), loader(loader) {}

  void check();

private:
  /// Where an element stands.
  enum class Place : uint8_t { Top, Group, Argument };

  [[noreturn]] void fail(const Element &element, const Twine &message) const {
    format.fail(element.offset, message);
  }
  const Field &fieldOf(const Element &element) const { return format.fieldOf(element.variable); }

  void expandParams(std::vector<Element> &elements, bool isArgumentList) const;
  void check(std::vector<Element> &elements, Place place);
  void check(Element &element, Place place);
  void resolve(Element &element) const;
  void claim(const Element &element);
  void checkVariable(Element &element, Place place);
  void checkCustom(Element &call);
  void checkStruct(Element &element);
  void checkGroup(Element &group);
  void checkClauses(Element &clauses);
  bool mayBeAbsent(const Element &element) const;
  void checkNeighbours(const Element &first, const Element &second) const;
  void checkAllIsWritten() const;
  void placeSpaces(std::vector<Element> &elements);

  Format &format;
  Loader &loader;
  /// ODS decides on spaces once, as if every group were written.
  bool wantsSpace = true, followsPunctuation = false;
};

/// `params` is all the parameters. By itself it is a struct without names.
void Format::Checker::expandParams(std::vector<Element> &elements, bool isArgumentList) const {
  auto found = llvm::find_if(elements, [](const Element &each) {
    return each.tag == Tag::Variable && each.text == "params";
  });
  if (found == elements.end() || format.isOfOp)
    return;
  std::vector<Element> all;
  for (const Field &field : format.fields)
    if (!field.isSelfType) {
      all.push_back(*found);
      all.back().text = "$" + field.name;
      all.back().isAnchor = false;
    }
  if (isArgumentList) {
    elements.insert(elements.erase(found), all.begin(), all.end());
  } else {
    found->tag = Tag::Struct;
    found->children = std::move(all);
  }
}

void Format::Checker::resolve(Element &element) const {
  StringRef name = element.text;
  if (name.consume_front("$")) {
    std::optional<size_t> index = findField(format.fields, name);
    if (!index)
      fail(element,
           llvm::formatv(
               "there is no {0} '{1}'; there are: {2}", format.isOfOp ? "field" : "parameter", name,
               llvm::join(llvm::map_range(format.fields, std::mem_fn(&Field::name)), ", ")));
    element.variable = *index;
    return;
  }
  name.consume_back("-with-keyword");
  const StringRef *whole = llvm::find(wholeNames, name);
  if (!format.isOfOp || whole == std::end(wholeNames))
    fail(element, "'" + element.text + "' is not for the format of " +
                      (format.isOfOp ? "an op" : "a type or attribute"));
  element.variable = format.variableOf(static_cast<Whole>(whole - wholeNames));
}

/// Each part of an op is parsed once, by itself or among all of its kind.
void Format::Checker::claim(const Element &element) {
  llvm::BitVector &seen = element.tag == Tag::Types ? format.typesWritten : format.written;
  const Field &field = fieldOf(element);
  bool isWhole = element.variable >= format.fields.size();
  bool isSeen = llvm::any_of(seen.set_bits(), [&](unsigned other) {
    return other == element.variable ||
           (!field.isAttribute() && format.fieldOf(other).kind == field.kind &&
            (isWhole || other >= format.fields.size()));
  });
  StringRef what = element.tag == Tag::Types ? "the type of " : "";
  if (isSeen != element.isReference)
    fail(element,
         what + element.text +
             (isSeen ? " is in the format already" : " must be parsed before ref() reads it"));
  if (!element.isReference)
    seen.set(element.variable);
}

void Format::Checker::checkVariable(Element &element, Place place) {
  resolve(element);
  const Field &field = fieldOf(element);
  if (element.tag == Tag::Types && field.kind != Kind::Operand && field.kind != Kind::Result)
    fail(element, "only operands and results have a type()");
  if (element.tag == Tag::Variable && field.kind == Kind::Result)
    fail(element, "a result can be written only inside type()");
  claim(element);
  if (place == Place::Argument || field.writtenBy.empty())
    return;
  Element call{Tag::Custom, element.offset, field.writtenBy, {element}};
  call.isAnchor = std::exchange(call.children.front().isAnchor, false);
  element = std::move(call);
  checkCustom(element);
}

void Format::Checker::checkCustom(Element &call) {
  call.directive = findPythonDirective(call, format.isOfOp, loader);
  if (call.directive)
    return;
  call.directive = format.isOfOp ? findStockDirective(format, call) : nullptr;
  if (call.directive)
    return format.stockCalls.push_back(call);
  if (loader.where.empty())
    fail(call, "the class needs the methods parse_" + call.text + " and print_" + call.text);
  loader.lack({call.text, "", "it is a custom directive"});
}

void Format::Checker::checkStruct(Element &element) {
  if (format.isOfOp)
    fail(element, "struct() is not for the format of an op");
  expandParams(element.children, /*isArgumentList=*/true);
  for (Element &child : element.children) {
    if (child.tag != Tag::Variable && (child.tag != Tag::Custom || child.children.empty()))
      fail(child, "expected a parameter");
    check(child, Place::Group);
    if (child.tag == Tag::Custom)
      child.variable = child.children.front().variable;
  }
}

bool Format::Checker::mayBeAbsent(const Element &element) const {
  if (element.tag == Tag::Variable || element.tag == Tag::Types)
    return fieldOf(element).mayBeAbsent() || fieldOf(element).kind == Kind::Region ||
           fieldOf(element).fallback;
  auto isOptional = [&](const Element &child) {
    return child.tag != Tag::Code && !child.isReference && mayBeAbsent(child);
  };
  if (element.tag == Tag::Struct)
    return llvm::all_of(element.children, isOptional);
  return llvm::any_of(element.children, isOptional);
}

static bool isUnit(const Field &field) {
  return field.arity == Arity::Unit || field.syntax.kind == Syntax::Kind::Flag;
}

void Format::Checker::checkGroup(Element &group) {
  check(group.children, Place::Group);
  check(group.otherwise, Place::Group);
  auto first = llvm::find_if_not(group.children, isBlank);
  if (first == group.children.end() ||
      (first->tag != Tag::Literal &&
       (first->tag == Tag::Group || first->tag == Tag::FunctionalType || !mayBeAbsent(*first))))
    fail(first == group.children.end() ? group : *first,
         "a group must start with a literal, or with something optional");

  Element *anchor = nullptr;
  for (Element &each : llvm::concat<Element>(group.children, group.otherwise)) {
    if (each.isAnchor && std::exchange(anchor, &each))
      fail(each, "a group can have only one anchor");
    if (each.isAnchor && !mayBeAbsent(each))
      fail(each, "an anchor must be optional, variadic or a region");
    bool isValue =
        (each.tag == Tag::Variable || each.tag == Tag::Types) && !fieldOf(each).isAttribute();
    if (isValue && !mayBeAbsent(each))
      fail(each, each.text + " is always there, so it cannot be in an optional group");
  }
  if (!anchor)
    fail(group,
         "a group needs an anchor: a ^ after the variable that decides whether it is written");
  anchor->isImplied = anchor != &*first && anchor->tag == Tag::Variable && isUnit(fieldOf(*anchor));
}

void Format::Checker::checkClauses(Element &clauses) {
  for (Element &clause : clauses.children) {
    std::vector<Element> &parts = clause.children;
    if (parts.empty() || parts.front().tag != Tag::Literal)
      fail(clause, "a clause must start with a literal");
    check(parts, Place::Group);
    if (!mayBeAbsent(clause))
      fail(clause, "a clause needs an optional or variadic variable");
    parts.back().isImplied =
        parts.size() == 2 && parts.back().tag == Tag::Variable && isUnit(fieldOf(parts.back()));
  }
}

void Format::Checker::check(Element &element, Place place) {
  if (element.isAnchor && place != Place::Group)
    fail(element, "an anchor must be inside an optional group");
  if ((element.isReference || element.tag == Tag::Code) && place != Place::Argument)
    fail(element, "this can only be an argument of a custom directive");
  if (place == Place::Argument &&
      !llvm::is_contained({Tag::Variable, Tag::Types, Tag::Code, Tag::AttrDict}, element.tag))
    fail(element, "a custom directive takes variables and their types");
  switch (element.tag) {
  case Tag::AttrDict:
  case Tag::PropDict:
    if (place == Place::Group)
      fail(element, element.text + " cannot be optional");
    [[fallthrough]];
  case Tag::Variable:
  case Tag::Types:
    return checkVariable(element, place);
  case Tag::FunctionalType:
    return check(element.children, Place::Argument);
  case Tag::Struct:
    return checkStruct(element);
  case Tag::Custom:
    expandParams(element.children, /*isArgumentList=*/true);
    check(element.children, Place::Argument);
    return checkCustom(element);
  case Tag::Group:
    return checkGroup(element);
  case Tag::Clauses:
    return checkClauses(element);
  default:
    return;
  }
}

void Format::Checker::checkNeighbours(const Element &first, const Element &second) const {
  if (first.tag == Tag::Variable && fieldOf(first).isAttribute() &&
      fieldOf(first).constraint.acceptsAnything() && second.tag == Tag::Literal &&
      second.text == ":" && format.isOfOp && loader.where.empty())
    fail(second, "the colon could belong to the attribute " + first.text);
  if (first.text == "attr-dict" && second.tag == Tag::Variable &&
      fieldOf(second).kind == Kind::Region && loader.where.empty())
    fail(first, "the region's brace could start the attributes; use attr-dict-with-keyword, or put "
                "the region first");
}

void Format::Checker::check(std::vector<Element> &elements, Place place) {
  if (place != Place::Argument)
    expandParams(elements, /*isArgumentList=*/false);
  const Element *previous = nullptr;
  for (Element &element : elements) {
    check(element, place);
    if (previous && place != Place::Argument)
      checkNeighbours(*previous, element);
    previous = isBlank(element) ? previous : &element;
  }
}

void Format::Checker::checkAllIsWritten() const {
  auto writesAll = [&](Whole whole) { return format.writes(format.variableOf(whole)); };
  if (format.isOfOp && !writesAll(attrDict))
    format.fail("the format needs attr-dict, where the other attributes go");
  for (auto [index, field] : llvm::enumerate(format.fields)) {
    bool isCovered = format.writes(index) || field.isSelfType;
    if (format.isOfOp && !isCovered)
      isCovered = field.kind == Kind::Operand     ? writesAll(allOperands)
                  : field.kind == Kind::Region    ? writesAll(allRegions)
                  : field.kind == Kind::Successor ? writesAll(allSuccessors)
                                                  : true;
    if (!isCovered)
      format.fail("the format leaves out $" + field.name);
  }
}

void Format::Checker::placeSpaces(std::vector<Element> &elements) {
  for (Element &element : elements) {
    StringRef text = element.text;
    if (element.isImplied || element.tag == Tag::Newline)
      continue;
    if (element.tag == Tag::Literal) {
      bool hugs =
          text.size() == 1 && StringRef(followsPunctuation ? ">)}]," : "<>(){}[],").contains(text);
      element.hasSpaceBefore = wantsSpace && !hugs;
      wantsSpace = text.size() != 1 || !StringRef("<({[").contains(text);
      followsPunctuation = !isKeyword(text);
    } else if (isBlank(element)) {
      wantsSpace = false;
      followsPunctuation = element.tag == Tag::NoSpace;
    } else if (element.tag == Tag::AttrDict || element.tag == Tag::PropDict) {
      followsPunctuation = false;
    } else if (element.tag == Tag::Group || element.tag == Tag::Clauses) {
      placeSpaces(element.children);
      placeSpaces(element.otherwise);
    } else {
      element.hasSpaceBefore = wantsSpace || !followsPunctuation;
      wantsSpace = true;
      followsPunctuation = false;
    }
  }
}

void Format::Checker::check() {
  check(format.elements, Place::Top);
  checkAllIsWritten();
  placeSpaces(format.elements);
}

Format::Format(std::string text, ArrayRef<Field> fields, bool isOfOp, Loader &loader)
    : text(std::move(text)), fields(fields), isOfOp(isOfOp), elements(readElements(this->text)),
      written(numVariables()), typesWritten(numVariables()) {
  Checker(*this, loader).check();
}

} // namespace keel::define
