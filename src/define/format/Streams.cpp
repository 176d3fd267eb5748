#include "define/format/Streams.h"

#include "context/Boundary.h"
#include "define/format/Literals.h"
#include "ir/Handles.h"
#include "passes/Owners.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace nanobind::literals;

namespace keel::define {
namespace {

using Parser = Lent<TextParser>;
using Printer = Lent<TextPrinter>;
using UnresolvedOperand = OpAsmParser::UnresolvedOperand;

struct Token {};
using TokenObject = Annotated<"mlir._mlir_libs._mlir.define.Token">;

/// MLIR may call other directives meanwhile, which could have got hold of this stream.
template <typename Body>
void use(Stream &stream, Context &context, StringRef failure, Body body) {
  if (stream.isBusy || stream.thread != std::this_thread::get_id())
    throwRuntimeError("only the directive that received this object may use it");
  llvm::SaveAndRestore busy(stream.isBusy, true);
  Boundary call(context);
  call.finish(call.run(body), failure);
}

/// Calls `parse(parser, value)`, which returns a ParseResult.
template <typename T, typename Parse>
T parsed(const Parser &self, Parse parse) {
  TextParser &stream = self.get();
  if (!stream.isBusy)
    stream.checkNoError();
  T value{};
  use(stream, Context::of(stream.parser.getContext()), "Unable to parse", [&] {
    // It stays set if the parser crashes.
    stream.hasFailed = true;
    stream.hasFailed = failed(parse(stream.parser, value));
    return !stream.hasFailed;
  });
  return value;
}

StringRef checkLiteral(StringRef literal) {
  if (!isKeyword(literal) && !isPunctuation(literal))
    throwValueError("literal must be one keyword or one of MLIR's punctuation marks, not '{0}'",
                    literal);
  return literal;
}

nb::object parseInteger(const Parser &self) {
  auto number = parsed<APInt>(
      self, [](AsmParser &parser, APInt &value) { return parser.parseInteger(value); });
  return nb::module_::import_("builtins")
      .attr("int")(StringRef(llvm::toString(number, 16, number.getBitWidth() > 1)), 16);
}

TokenObject parseRegion(const Parser &self, nb::handle arguments) {
  Context &context = Context::of(self.get().parser.getContext());
  SmallVector<OpAsmParser::Argument> entry;
  for (nb::handle item : itemsOf(arguments, "arguments")) {
    auto [token, type] =
        fromPython<std::pair<nb::handle, Type>>(item, "an argument", "an operand and its type");
    entry.push_back({self.get().redeem<UnresolvedOperand>(token, "arguments"),
                     context.own(type, "arguments"),
                     {},
                     {}});
  }
  OpAsmParser &parser = self.get().opParser();
  auto region = std::make_unique<Region>();
  parsed<bool>(self, [&](AsmParser &, bool &) { return parser.parseRegion(*region, entry); });
  return {self.get().tokenFor(std::move(region))};
}

void bindParser(nb::module_ &module) {
  nb::class_<Token> tokens(module, "Token",
                           "An operand, successor or region that has been parsed.");
  nb::class_<Parser>(
      module, "Parser",
      "Reads the text of a custom directive. A method raises MLIRError if the text does not fit.")
      .def(
          "peek",
          [](const Parser &self) {
            AsmParser &parser = self.get().parser;
            StringRef word = peekKeyword(parser);
            return !word.empty() ? word
                                 : StringRef(parser.getCurrentLocation().getPointer(),
                                             peekCharacter(parser) != 0);
          },
          "The next keyword, or else the first character of the next token.")
      .def(
          "accept",
          [](const Parser &self, StringRef literal) {
            checkLiteral(literal);
            return parsed<bool>(self, [&](AsmParser &parser, bool &found) {
              return found = acceptLiteral(parser, literal), success();
            });
          },
          "literal"_a,
          "Takes a keyword or punctuation mark if it comes next, and says whether it did.")
      .def(
          "expect",
          [](const Parser &self, StringRef literal) {
            checkLiteral(literal);
            parsed<bool>(self,
                         [&](AsmParser &parser, bool &) { return expectLiteral(parser, literal); });
          },
          "literal"_a, "Takes a keyword or punctuation mark.")
      .def("keyword",
           [](const Parser &self) {
             return parsed<StringRef>(self, [](AsmParser &parser, StringRef &word) {
               return parser.parseKeyword(&word);
             });
           })
      .def("string",
           [](const Parser &self) {
             return Text{parsed<std::string>(self, [](AsmParser &parser, std::string &text) {
               return parser.parseString(&text);
             })};
           })
      .def(
          "symbol",
          [](const Parser &self) {
            return parsed<StringAttr>(self,
                                      [](AsmParser &parser, StringAttr &name) {
                                        return parser.parseSymbolName(name);
                                      })
                .getValue();
          },
          "The name in `@name`.")
      .def("integer", parseInteger, nb::sig("def integer(self) -> int"))
      .def("real",
           [](const Parser &self) {
             return parsed<double>(
                 self, [](AsmParser &parser, double &number) { return parser.parseFloat(number); });
           })
      .def("type",
           [](const Parser &self) {
             return parsed<Type>(
                 self, [](AsmParser &parser, Type &type) { return parser.parseType(type); });
           })
      .def(
          "attribute",
          [](const Parser &self, std::optional<Type> type) {
            Type known =
                type ? Context::of(self.get().parser.getContext()).own(*type, "type") : Type();
            return parsed<Attribute>(self, [&](AsmParser &parser, Attribute &value) {
              return parser.parseAttribute(value, known);
            });
          },
          "type"_a = nb::none(), "With a `type`, an attribute that is written without it.")
      .def(
          "operand",
          [](const Parser &self) -> TokenObject {
            OpAsmParser &parser = self.get().opParser();
            auto operand = parsed<UnresolvedOperand>(
                self, [&](AsmParser &, auto &value) { return parser.parseOperand(value); });
            return {self.get().tokenFor(operand)};
          },
          "`%name`: an operand, or the name of an argument for region().")
      .def("successor",
           [](const Parser &self) -> TokenObject {
             OpAsmParser &parser = self.get().opParser();
             auto *block = parsed<Block *>(
                 self, [&](AsmParser &, Block *&value) { return parser.parseSuccessor(value); });
             return {self.get().tokenFor(block)};
           })
      .def("region", parseRegion, "arguments"_a = nb::tuple(),
           nb::sig("def region(self, arguments: collections.abc.Iterable[tuple[Token, "
                   "mlir.ir.Type]] = ()) -> Token"),
           "A region, whose entry block takes `arguments` if there are any.")
      .def(
          "error",
          [](const Parser &self, StringRef message) {
            TextParser &stream = self.get();
            use(stream, Context::of(stream.parser.getContext()), "Unable to parse", [&] {
              stream.hasFailed = true;
              return LogicalResult(
                  stream.parser.emitError(stream.parser.getCurrentLocation(), message));
            });
          },
          "message"_a, nb::sig("def error(self, message: str) -> typing.NoReturn"),
          "Raises MLIRError at the next token.");
}

void print(const Printer &self, function_ref<void(AsmPrinter &)> body) {
  TextPrinter &stream = self.get();
  use(stream, Context::of(stream.context), "Unable to print", [&] { body(stream.printer); });
}

/// Throws ValueError unless what is to be printed belongs to the op, as `belongs` says.
OpAsmPrinter &opPrinter(const Printer &self, function_ref<bool(Operation *)> belongs) {
  TextPrinter &stream = self.get();
  if (!stream.op || !belongs(stream.op))
    throwValueError("a directive can print only the values, successors and regions of its own op");
  return static_cast<OpAsmPrinter &>(stream.printer);
}

void printRegion(const Printer &self, const RegionRef &ref, bool entryArguments, bool terminators) {
  Region &region = ref.get();
  OpAsmPrinter &printer =
      opPrinter(self, [&](Operation *op) { return region.getParentOp() == op; });
  print(self, [&](AsmPrinter &) { printer.printRegion(region, entryArguments, terminators); });
}

void printItem(const Printer &self, nb::handle item) {
  Context &context = Context::of(self.get().context);
  if (std::optional<Type> type = unwrap<Type>(item))
    return print(self,
                 [&, own = context.own(*type, "an item")](AsmPrinter &printer) { printer << own; });
  if (std::optional<Attribute> attribute = unwrap<Attribute>(item))
    return print(self, [&, own = context.own(*attribute, "an item")](AsmPrinter &printer) {
      printer << own;
    });
  if (const auto *region = payloadIf<RegionRef>(item, classes.region))
    return printRegion(self, *region, true, true);
  if (const ValueRef *ref = asValue(item)) {
    Value value = ref->get();
    OpAsmPrinter &printer = opPrinter(self, [&](Operation *op) {
      return llvm::is_contained(op->getOperands(), value) || op->isAncestor(opAround(value));
    });
    return print(self, [&](AsmPrinter &) { printer.printOperand(value); });
  }
  if (const BlockRef *ref = asBlock(item)) {
    Block *block = ref->get();
    OpAsmPrinter &printer = opPrinter(
        self, [&](Operation *op) { return llvm::is_contained(op->getSuccessors(), block); });
    return print(self, [&](AsmPrinter &) { printer.printSuccessor(block); });
  }
  if (PyFloat_Check(item.ptr()))
    return print(self, [&](AsmPrinter &printer) {
      printer.printFloat(APFloat(PyFloat_AS_DOUBLE(item.ptr())));
    });
  if (!PyUnicode_Check(item.ptr()) && !PyLong_Check(item.ptr()))
    throwWrongType("an item", "a str, a number, or a part of the IR", item);
  nb::str text(item);
  auto view = fromPython<StringRef>(text, "an item", "valid text");
  print(self, [&](AsmPrinter &printer) { printer.getStream() << view; });
}

void bindPrinter(nb::module_ &module) {
  nb::class_<Printer>(module, "Printer", "Writes the text of a custom directive.")
      .def(
          "write",
          [](const Printer &self, const nb::args &items) {
            for (nb::handle item : items)
              printItem(self, item);
          },
          nb::sig("def write(self, *items: object) -> None"),
          "Writes text as it is, numbers, types, attributes, values, successors and regions.")
      .def(
          "string",
          [](const Printer &self, StringRef text) {
            print(self, [&](AsmPrinter &printer) { printer.printString(text); });
          },
          "text"_a, "Writes `text` in quotes.")
      .def(
          "symbol",
          [](const Printer &self, StringRef name) {
            print(self, [&](AsmPrinter &printer) { printer.printSymbolName(name); });
          },
          "name"_a, "Writes `@name`.")
      .def(
          "attribute",
          [](const Printer &self, Attribute value) {
            Context::of(self.get().context).own(value, "value");
            print(self, [&](AsmPrinter &printer) { printer.printAttributeWithoutType(value); });
          },
          "value"_a, "Writes an attribute without its type.")
      .def("region", printRegion, "region"_a, nb::kw_only(), "entry_arguments"_a = true,
           "terminators"_a = true)
      .def("newline", [](const Printer &self) {
        print(self, [](AsmPrinter &printer) { printer.printNewline(); });
      });
}

} // namespace

nb::object TextParser::tokenFor(Item item) {
  return tokens.emplace_back(toPython(Token()), std::move(item)).first;
}

std::unique_ptr<Region> TextParser::takeRegion(nb::handle token, StringRef argument) {
  auto &region = redeem<std::unique_ptr<Region>>(token, argument);
  if (!region)
    throwValueError("{0} is a region that has been used already", argument);
  return std::move(region);
}

void TextParser::checkNoError() const {
  if (hasFailed)
    throwRuntimeError("a directive cannot go on after an error of its parser; to choose between "
                      "forms, use peek() or accept()");
}

void TextParser::checkNoRegionIsLeft() const {
  for (const auto &[token, item] : tokens)
    if (const auto *region = std::get_if<std::unique_ptr<Region>>(&item); region && *region)
      throwValueError("a directive must return each region that it has parsed");
}

OpAsmParser &TextParser::opParser() const {
  if (!isOfOp)
    throwRuntimeError("only an op has operands, successors and regions");
  return static_cast<OpAsmParser &>(parser);
}

void bindStreams(nb::module_ &module) {
  bindParser(module);
  bindPrinter(module);
}

} // namespace keel::define
