// Text and bytecode of ops, modules, blocks and values, and ir.AsmState.

#include "ir/Bindings.h"
#include "ir/Bytecode.h"
#include "ir/Handles.h"
#include "ir/Source.h"
#include "lifetime/EditSupport.h"
#include "python/Bytes.h"

#include "mlir/IR/AsmState.h"

using namespace mlir;

namespace keel {
namespace {

using Limit = std::optional<int64_t>;

OpPrintingFlags makeFlags(Limit elements, Limit resources, bool debugInfo, bool prettyDebugInfo,
                          bool generic, bool localScope, bool nameLocAsPrefix, bool skipRegions) {
  OpPrintingFlags flags;
  if (elements)
    flags.elideLargeElementsAttrs(*elements);
  if (resources)
    flags.elideLargeResourceString(*resources);
  flags.enableDebugInfo(debugInfo, prettyDebugInfo);
  flags.printGenericOpForm(generic);
  flags.useLocalScope(localScope);
  flags.printNameLocAsPrefix(nameLocAsPrefix);
  flags.skipRegions(skipRegions);
  return flags;
}

nb::object toOutput(StringRef text, bool binary) { return binary ? toBytes(text) : toPython(text); }

/// Everything is printed before any of it is written, so `file` cannot disturb the printer.
void write(nb::handle file, StringRef text, bool binary) {
  if (nb::isinstance<nb::str>(file) || nb::hasattr(file, "__fspath__")) {
    nb::module_::import_("pathlib").attr("Path")(file).attr("write_bytes")(toOutput(text, true));
    return;
  }
  nb::object target =
      file.is_none() ? nb::module_::import_("sys").attr("stdout") : nb::borrow(file);
  if (!nb::hasattr(target, "write"))
    throwWrongType("file", "a path, or an object with a write method", target);
  target.attr("write")(toOutput(text, binary));
}

/// The op that is, defines or holds what `ref` stands for.
OpRef opOf(const auto &ref) {
  ref.get();
  return {opAt(ref), ref.tree()};
}

/// The names of the values in a scope, as they were when it was last printed.
class Names {
public:
  Names(const OpRef &op, const OpPrintingFlags &flags)
      : scope(printingScope(op, flags)), flags(flags) {
    renumber();
  }

  /// A custom printer must see the IR that was verified.
  AsmState &forPrinting() {
    if (version != Context::of(scope).validityVersion())
      renumber();
    return *state;
  }
  AsmState &forNames() { return *state; }
  bool covers(const OpRef &op) const { return scope->isAncestor(op.get()); }
  const ContextBase &context() const { return scope.context(); }
  int traverse(visitproc visit, void *arg) const { return scope.traverse(visit, arg); }

private:
  void renumber() {
    OpPrintingFlags safe = safeFlags(scope, flags);
    Operation *op = scope.get();
    runPrinter(Context::of(scope),
               [&](llvm::raw_ostream &) { state = std::make_unique<AsmState>(op, safe); });
    version = Context::of(scope).validityVersion();
  }

  OpRef scope;
  OpPrintingFlags flags;
  std::unique_ptr<AsmState> state;
  uint64_t version = 0;
};

struct StateObject {
  static constexpr auto pythonName = nb::detail::const_name("mlir.ir.AsmState");

  std::unique_ptr<Names> names;

  Names &get(const Ref &printed) const {
    if (!names)
      throwRuntimeError("the AsmState was never initialized");
    checkSameContext(names->context(), printed, "what is printed, unlike the AsmState,");
    return *names;
  }
  int traverse(visitproc visit, void *arg) const { return names ? names->traverse(visit, arg) : 0; }
};

std::string nameOf(Value value, AsmState &state) {
  std::string name;
  llvm::raw_string_ostream stream(name);
  value.printAsOperand(stream, state);
  return name;
}

std::string valueText(const ValueRef &ref) {
  return ref.isArgument() ? printed(ref.get()) : printOp(opOf(ref));
}

void bindAsmState(nb::module_ &ir) {
  auto initialize = [](Self<StateObject> self, const OpRef &op, bool localScope) {
    self->names = std::make_unique<Names>(op, OpPrintingFlags().useLocalScope(localScope));
  };
  Class::create<StateObject>(
      ir, "AsmState",
      {.doc = "Value names, worked out once for many get_name calls.", .open = true})
      .method("__init__", initialize, nb::arg("op"), nb::arg("use_local_scope") = false)
      .method(
          "__init__",
          [=](Self<StateObject> self, const ValueRef &value, bool localScope) {
            initialize(self, opOf(value), localScope);
          },
          nb::arg("value"), nb::arg("use_local_scope") = false);
}

void bindOpPrinting() {
  Class(classes.operationBase)
      .method("__str__", [](const OpRef &self) { return Text{printOp(self)}; })
      .method(
          "print",
          [](const OpRef &self, Self<StateObject> state, nb::handle file, bool binary) {
            Names &names = state->get(self);
            if (!names.covers(self))
              throwValueError("the op is outside the scope of the AsmState");
            AsmState &current = names.forPrinting();
            Operation *op = self.get();
            write(file,
                  runPrinter(Context::of(self),
                             [&](llvm::raw_ostream &stream) { op->print(stream, current); }),
                  binary);
          },
          nb::arg("state"), nb::arg("file") = nb::none(), nb::arg("binary") = false)
      .method(
          "print",
          [](const OpRef &self, Limit elements, Limit resources, bool debugInfo,
             bool prettyDebugInfo, bool generic, bool localScope, bool nameLocAsPrefix,
             bool /*assumeVerified*/, nb::handle file, bool binary, bool skipRegions) {
            write(file,
                  printOp(self, makeFlags(elements, resources, debugInfo, prettyDebugInfo, generic,
                                          localScope, nameLocAsPrefix, skipRegions)),
                  binary);
          },
          nb::arg("large_elements_limit") = nb::none(),
          nb::arg("large_resource_limit") = nb::none(), nb::arg("enable_debug_info") = false,
          nb::arg("pretty_debug_info") = false, nb::arg("print_generic_op_form") = false,
          nb::arg("use_local_scope") = false, nb::arg("use_name_loc_as_prefix") = false,
          nb::arg("assume_verified") = false, nb::arg("file") = nb::none(),
          nb::arg("binary") = false, nb::arg("skip_regions") = false,
          "Writes the op's text to `file`, a path or a file object, by default sys.stdout. Invalid "
          "IR is in generic form.")
      .method(
          "get_asm",
          [](const OpRef &self, bool binary, Limit elements, Limit resources, bool debugInfo,
             bool prettyDebugInfo, bool generic, bool localScope, bool nameLocAsPrefix,
             bool /*assumeVerified*/, bool skipRegions)
              ->Annotated<"typing.Any"> {
                return {toOutput(
                    printOp(self, makeFlags(elements, resources, debugInfo, prettyDebugInfo,
                                            generic, localScope, nameLocAsPrefix, skipRegions)),
                    binary)};
              },
          nb::arg("binary") = false, nb::arg("large_elements_limit") = nb::none(),
          nb::arg("large_resource_limit") = nb::none(), nb::arg("enable_debug_info") = false,
          nb::arg("pretty_debug_info") = false, nb::arg("print_generic_op_form") = false,
          nb::arg("use_local_scope") = false, nb::arg("use_name_loc_as_prefix") = false,
          nb::arg("assume_verified") = false, nb::arg("skip_regions") = false,
          "The op's text as str, or with `binary` as bytes. Invalid IR is in generic form.")
      .method(
          "write_bytecode",
          [](const OpRef &self, nb::handle file, std::optional<int64_t> version) {
            write(file, writeBytecode(self, version), /*binary=*/true);
          },
          nb::arg("file"), nb::arg("desired_version") = nb::none());

  Class(classes.module)
      .method("__str__", [](const ModuleRef &self) { return Text{printOp(self.op)}; })
      .method(
          "dump", [](const ModuleRef &self) { llvm::errs() << printOp(self.op) << "\n"; },
          "Prints it to standard error.");
}

void bindValuePrinting() {
  auto addStr = [](PyTypeObject *cls, const char *name) {
    Class(cls).method("__str__", [name](const ValueRef &self) {
      return Text{(Twine(name) + "(" + valueText(self) + ")").str()};
    });
  };
  addStr(classes.value, "Value");
  addStr(classes.opResult, "OpResult");
  addStr(classes.blockArgument, "BlockArgument");

  Class(classes.value)
      .method(
          "dump", [](const ValueRef &self) { llvm::errs() << valueText(self) << "\n"; },
          "Prints it to standard error.")
      .method(
          "get_name",
          [](const ValueRef &self, bool localScope, bool nameLocAsPrefix) {
            auto flags =
                OpPrintingFlags().useLocalScope(localScope).printNameLocAsPrefix(nameLocAsPrefix);
            OpRef op = opOf(self);
            Value value = self.get();
            return Text{printPart(op, flags, [&](llvm::raw_ostream &stream, AsmState &state) {
              value.printAsOperand(stream, state);
            })};
          },
          nb::arg("use_local_scope") = false, nb::arg("use_name_loc_as_prefix") = false,
          "The value's name in printed IR, such as '%0'.")
      .method(
          "get_name",
          [](const ValueRef &self, Self<StateObject> state) {
            Value value = self.get();
            return Text{nameOf(value, state->get(self).forNames())};
          },
          nb::arg("state"));
}

} // namespace

void bindPrinting(nb::module_ &ir) {
  bindAsmState(ir);
  bindOpPrinting();
  bindValuePrinting();
  Class(classes.block).method("__str__", [](const BlockRef &self) {
    OpRef op = opOf(self);
    Block *block = self.get();
    return Text{printPart(
        op, {}, [&](llvm::raw_ostream &stream, AsmState &state) { block->print(stream, state); })};
  });
}

} // namespace keel
