// Custom directives whose two halves are Python functions.

#include "define/Callbacks.h"
#include "define/format/Format.h"
#include "define/format/Streams.h"
#include "ir/Handles.h"
#include "passes/Owners.h"

using namespace mlir;

namespace keel::define {
namespace {

using Tag = Element::Tag;

/// A list for a variadic field, a list of lists for a nested one, and else the item or None.
nb::object grouped(const Field &field, const nb::list &items, ArrayRef<int32_t> sizes) {
  if (field.arity < Arity::Many)
    return items.empty() ? nb::none() : nb::object(items[0]);
  if (field.arity == Arity::Many)
    return items;
  nb::list groups;
  for (Py_ssize_t start = 0; int32_t size : sizes) {
    groups.append(stealOrThrow(PyList_GetSlice(items.ptr(), start, start + size)));
    start += size;
  }
  return groups;
}

/// The other way round.
void forEachItem(const Field &field, nb::handle given, SmallVectorImpl<int32_t> *sizes,
                 function_ref<void(nb::handle)> visit) {
  if (given.is_none() && field.mayBeAbsent())
    return;
  if (field.arity < Arity::Many)
    return visit(given);
  for (nb::handle item : itemsOf(given, field.name)) {
    nb::tuple inner =
        field.arity == Arity::Nested ? itemsOf(item, field.name) : nb::make_tuple(item);
    llvm::for_each(inner, visit);
    if (sizes && field.arity == Arity::Nested)
      sizes->push_back(inner.size());
  }
}

nb::list listOf(auto &&items, auto convert) {
  nb::list objects;
  for (auto &&item : items)
    objects.append(convert(item));
  return objects;
}

class PythonDirective final : public Directive {
public:
  PythonDirective(nb::handle parseHalf, nb::handle printHalf, bool isOfOp, MLIRContext *home)
      : parseHalf(parseHalf), printHalf(printHalf), isOfOp(isOfOp), home(home) {}

  OptionalParseResult parse(AsmParser &parser, const Format &format, const Element &call,
                            MutableArrayRef<Parsed> parts, bool isOptional) const override {
    bool isThere = true;
    bool returned = askPython(parser.getContext(), "a parser", [&](Context &context) {
      TextParser stream{parser, isOfOp};
      Loan loan(stream);
      nb::list arguments;
      arguments.append(loan.object());
      SmallVector<const Element *> outputs;
      for (const Element &argument : call.children)
        if (argument.isReference || argument.tag == Tag::Code)
          arguments.append(referenced(format, argument, parts, stream));
        else
          outputs.push_back(&argument);

      nb::object result = parseHalf(*arguments);
      stream.checkNoError();
      isThere = !result.is_none() || !isOptional;
      if (!isThere || outputs.empty())
        return stream.checkNoRegionIsLeft();
      nb::tuple results = outputs.size() == 1
                              ? nb::make_tuple(result)
                              : itemsOf(result, "what custom<" + call.text + "> parsed");
      if (results.size() != outputs.size())
        throwValueError("custom<{0}> must parse {1} things, not {2}", call.text, outputs.size(),
                        results.size());
      for (auto [index, output] : llvm::enumerate(outputs))
        store(format.fieldOf(output->variable), *output, results[index], parts[output->variable],
              stream, context);
      stream.checkNoRegionIsLeft();
    });
    return !returned || isThere ? OptionalParseResult(success(returned)) : std::nullopt;
  }

  void print(AsmPrinter &printer, const Format &format, const Element &call,
             ArrayRef<Printed> parts, Operation *op) const override {
    askPython(home, "a printer", [&](Context &context) {
      TextPrinter stream{{}, printer, home, op};
      Loan loan(stream);
      nb::list arguments;
      arguments.append(loan.object());
      for (const Element &argument : call.children)
        arguments.append(argument.tag == Tag::Code
                             ? toPython(StringRef(argument.text))
                             : printed(format.fieldOf(argument.variable), argument,
                                       parts[argument.variable], context));
      printHalf(*arguments);
    });
  }

private:
  static nb::object referenced(const Format &format, const Element &argument,
                               ArrayRef<Parsed> parts, TextParser &stream) {
    if (argument.tag == Tag::Code)
      return toPython(StringRef(argument.text));
    const Field &field = format.fieldOf(argument.variable);
    const Parsed &part = parts[argument.variable];
    if (field.isAttribute())
      return toPython(part.attribute);
    if (argument.tag == Tag::Types)
      return grouped(field, listOf(part.types, [](Type type) { return wrap(type); }), part.sizes);
    return grouped(field,
                   listOf(part.operands, [&](auto operand) { return stream.tokenFor(operand); }),
                   part.sizes);
  }

  static void store(const Field &field, const Element &argument, nb::handle given, Parsed &part,
                    TextParser &stream, Context &context) {
    if (field.isAttribute()) {
      if (field.arity == Arity::Unit)
        part.attribute = nb::bool_(given) ? UnitAttr::get(context.get()) : UnitAttr();
      else if (!given.is_none())
        part.attribute = field.convert(given, context);
      return;
    }
    bool isTypes = argument.tag == Tag::Types;
    if (given.is_none() && field.kind == Kind::Region)
      return;
    forEachItem(field, given, isTypes ? nullptr : &part.sizes, [&](nb::handle item) {
      if (isTypes)
        part.types.push_back(
            context.own(fromPython<Type>(item, "the type of " + field.name, "a Type"), field.name));
      else if (field.kind == Kind::Operand)
        part.operands.push_back(stream.redeem<OpAsmParser::UnresolvedOperand>(item, field.name));
      else if (field.kind == Kind::Successor)
        part.successors.push_back(stream.redeem<Block *>(item, field.name));
      else
        part.regions.push_back(stream.takeRegion(item, field.name));
    });
  }

  static nb::object printed(const Field &field, const Element &argument, const Printed &part,
                            Context &context) {
    if (field.arity == Arity::Unit)
      return nb::bool_(bool(part.attribute));
    if (field.isAttribute())
      return toPython(part.attribute);
    Datum items = argument.tag == Tag::Types      ? Datum(part.values.getTypes())
                  : field.kind == Kind::Region    ? Datum(llvm::make_pointer_range(part.regions))
                  : field.kind == Kind::Successor ? Datum(part.successors)
                                                  : Datum(part.values);
    return grouped(field, nb::cast<nb::list>(toObject(items, context)), part.sizes);
  }

  nb::handle parseHalf, printHalf;
  bool isOfOp;
  MLIRContext *home;
};

} // namespace

std::shared_ptr<Directive> findPythonDirective(const Element &call, bool isOfOp, Loader &loader) {
  auto half = [&](StringRef verb) {
    nb::handle own = loader.keep(loader.directives[(verb + "_" + call.text).str()]);
    nb::handle given = own ? own : loader.supplied((verb + call.text).str());
    return given ? given : loader.supplied(call.text);
  };
  nb::handle parseHalf = half("parse"), printHalf = half("print");
  if (!parseHalf || !printHalf)
    return nullptr;
  return std::make_shared<PythonDirective>(parseHalf, printHalf, isOfOp,
                                           loader.context ? loader.context->get() : nullptr);
}

} // namespace keel::define
