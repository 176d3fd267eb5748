#include "define/format/Format.h"

using namespace mlir;

namespace keel::define {

using Tag = Element::Tag;

class Format::Printer {
public:
  Printer(const Format &format, AsmPrinter &printer, ArrayRef<Printed> parts, Operation *op,
          bool impliesTerminators)
      : format(format), printer(printer), stream(printer.getStream()), parts(parts), op(op),
        impliesTerminators(impliesTerminators) {}

  void print(ArrayRef<Element> elements) {
    for (const Element &element : elements)
      print(element);
  }

private:
  OpAsmPrinter &opPrinter() const { return static_cast<OpAsmPrinter &>(printer); }

  /// Whether any variable in it holds something other than its default.
  bool isThere(const Element &element) const;
  void print(const Element &element);
  void printValues(const Element &element, function_ref<void(Value)> printOne);
  void printVariable(const Element &element);
  void printRegion(Region &region);
  void printDictionary(const Element &element);
  void printStruct(const Element &element);

  const Format &format;
  AsmPrinter &printer;
  llvm::raw_ostream &stream;
  ArrayRef<Printed> parts;
  Operation *op;
  bool impliesTerminators;
};

bool Format::Printer::isThere(const Element &element) const {
  if (element.tag != Tag::Variable && element.tag != Tag::Types)
    return llvm::any_of(element.children,
                        [&](const Element &child) { return !child.isReference && isThere(child); });
  const Field &field = format.fieldOf(element.variable);
  const Printed &part = parts[element.variable];
  if (field.isAttribute())
    return part.attribute && part.attribute != field.defaultValue();
  if (field.kind == Kind::Region && field.arity == Arity::One)
    return !part.regions.front().empty();
  return !part.values.empty() || !part.regions.empty() || !part.successors.empty() ||
         !part.sizes.empty();
}

void Format::Printer::printValues(const Element &element, function_ref<void(Value)> printOne) {
  const Printed &part = parts[element.variable];
  ValueRange rest = part.values;
  if (format.fieldOf(element.variable).arity != Arity::Nested)
    return llvm::interleaveComma(rest, stream, printOne);
  llvm::interleaveComma(part.sizes, stream, [&](int32_t size) {
    stream << '(';
    llvm::interleaveComma(rest.take_front(size), stream, printOne);
    stream << ')';
    rest = rest.drop_front(size);
  });
}

void Format::Printer::printRegion(Region &region) {
  Operation *last = region.empty() || region.front().empty() ? nullptr : &region.front().back();
  bool isPlain = last && !last->getNumOperands() && !last->getNumResults() &&
                 last->getAttrDictionary().empty();
  opPrinter().printRegion(region, /*printEntryBlockArgs=*/true, !(impliesTerminators && isPlain));
}

void Format::Printer::printVariable(const Element &element) {
  const Field &field = format.fieldOf(element.variable);
  const Printed &part = parts[element.variable];
  if (field.kind == Kind::Operand)
    return printValues(element, [&](Value value) { opPrinter().printOperand(value); });
  llvm::interleaveComma(part.regions, stream, [&](Region &region) { printRegion(region); });
  llvm::interleaveComma(part.successors, stream,
                        [&](Block *block) { opPrinter().printSuccessor(block); });
  if (Attribute value = part.attribute ? part.attribute : field.defaultValue())
    printValue(printer, field.syntax,
               {false, element.isQualified, field.builtType(value.getContext())}, value);
}

void Format::Printer::printDictionary(const Element &element) {
  auto dictionary = cast_if_present<DictionaryAttr>(parts[element.variable].attribute);
  if (!dictionary)
    return;
  if (element.tag == Tag::PropDict)
    printer << " <" << Attribute(dictionary) << ">";
  else if (element.text == "attr-dict")
    opPrinter().printOptionalAttrDict(dictionary.getValue());
  else
    opPrinter().printOptionalAttrDictWithKeyword(dictionary.getValue());
}

void Format::Printer::printStruct(const Element &element) {
  bool hasNames = element.text != "params";
  auto isNeeded = [&](const Element &child) {
    return !format.fieldOf(child.variable).mayBeAbsent() || isThere(child);
  };
  // Without names, a default that is left out would pass its place on to the next value.
  auto last = llvm::find_if(llvm::reverse(element.children), isNeeded).base();
  StringRef separator = element.hasSpaceBefore ? " " : "";
  for (const Element &child : llvm::make_range(element.children.begin(), last)) {
    if (hasNames ? !isNeeded(child) : !parts[child.variable].attribute)
      continue;
    stream << std::exchange(separator, ", ");
    if (hasNames)
      stream << format.fieldOf(child.variable).name << " = ";
    print(child);
  }
}

void Format::Printer::print(const Element &element) {
  bool isAbsent = element.tag == Tag::Variable && format.fieldOf(element.variable).isAttribute() &&
                  !parts[element.variable].attribute &&
                  !format.fieldOf(element.variable).defaultValue();
  if (element.isImplied || isAbsent)
    return;
  if (element.tag == Tag::Space || (element.hasSpaceBefore && element.tag != Tag::Struct))
    stream << ' ';
  switch (element.tag) {
  case Tag::Literal:
    stream << element.text;
    return;
  case Tag::Newline:
    return printer.printNewline();
  case Tag::Variable:
    return printVariable(element);
  case Tag::Types: {
    const Field &field = format.fieldOf(element.variable);
    Usage usage{.isQualified = element.isQualified || field.mayBeAbsent()};
    return printValues(
        element, [&](Value value) { printValue(printer, field.syntax, usage, value.getType()); });
  }
  case Tag::FunctionalType:
    return printer.printFunctionalType(parts[element.children[0].variable].values.getTypes(),
                                       parts[element.children[1].variable].values.getTypes());
  case Tag::AttrDict:
  case Tag::PropDict:
    return printDictionary(element);
  case Tag::Struct:
    return printStruct(element);
  case Tag::Custom:
    return element.directive->print(printer, format, element, parts, op);
  case Tag::Group: {
    auto decides = [&](const Element &each) { return each.isAnchor && isThere(each); };
    bool isAnchoredFirst = llvm::any_of(element.children, std::mem_fn(&Element::isAnchor));
    bool takesFirst = isAnchoredFirst ? llvm::any_of(element.children, decides)
                                      : llvm::none_of(element.otherwise, decides);
    return print(takesFirst ? element.children : element.otherwise);
  }
  case Tag::Clauses:
    for (const Element &clause : element.children)
      if (isThere(clause))
        print(clause.children);
    return;
  default:
    return;
  }
}

const Element *Format::findUnprintable(ArrayRef<Printed> parts) const {
  auto found = llvm::find_if(
      stockCalls, [&](const Element &call) { return !call.directive->canPrint(call, parts); });
  return found == stockCalls.end() ? nullptr : &*found;
}

void Format::print(AsmPrinter &printer, ArrayRef<Printed> parts, Operation *op,
                   bool impliesTerminators) const {
  Printer(*this, printer, parts, op, impliesTerminators).print(elements);
}

} // namespace keel::define
