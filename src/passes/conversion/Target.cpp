// rewrite.ConversionTarget.

#include "passes/Bindings.h"
#include "passes/Owners.h"
#include "passes/conversion/Conversion.h"

using namespace mlir;
using namespace nanobind::literals;

namespace keel {
namespace {

using Action = ConversionTarget::LegalizationAction;
using Kinds = Annotated<"type | str | collections.abc.Iterable[type | str]">;
using Condition = nb::typed<nb::callable, nb::object(nb::any)>;

std::string readDialectName(nb::handle dialect, StringRef argument, Context &) {
  nb::object name = PyUnicode_Check(dialect.ptr()) || PyModule_Check(dialect.ptr())
                        ? nb::borrow(dialect)
                        : nb::getattr(dialect, "DIALECT_NAMESPACE", nb::none());
  if (!PyUnicode_Check(name.ptr()))
    throwTypeError("{0} must be a dialect class or the name of a dialect, not {1}", argument,
                   nb::repr(dialect).c_str());
  return fromPython<StringRef>(name, argument, "valid text").str();
}

/// `kinds` is one class or name, or an iterable of them.
template <auto readName>
std::vector<std::string> readNames(TargetRules &self, nb::handle kinds, StringRef argument) {
  if (!Py_TYPE(kinds.ptr())->tp_iter || PyUnicode_Check(kinds.ptr()))
    return {readName(kinds, argument, self.context)};
  std::vector<std::string> names;
  for (nb::handle kind : itemsOf(kinds, argument))
    names.push_back(readName(kind, argument, self.context));
  return names;
}

/// `condition` goes with Action::Dynamic.
void markOps(TargetRules &self, nb::handle ops, Action action, nb::handle condition) {
  self.add(
      [names = readNames<readOpName>(self, ops, "an op"), action,
       condition](Conversion &conversion, ConversionTarget &target) {
        for (StringRef text : names) {
          OperationName name(text, conversion.getContext());
          if (action == Action::Dynamic)
            target.addDynamicallyLegalOp(name, conversion.legalityBy(condition));
          else
            target.setOpAction(name, action);
        }
      },
      condition);
}

void markDialects(TargetRules &self, nb::handle dialects, Action action, nb::handle condition) {
  self.add(
      [names = readNames<readDialectName>(self, dialects, "a dialect"), action,
       condition](Conversion &conversion, ConversionTarget &target) {
        for (StringRef name : names) {
          if (action == Action::Dynamic)
            target.addDynamicallyLegalDialect(conversion.legalityBy(condition), name);
          else
            target.setDialectAction(name, action);
        }
      },
      condition);
}

template <auto mark, Action action>
void markAll(TargetRules &self, const nb::args &kinds) {
  mark(self, kinds, action, nb::none());
}

template <auto mark>
void markDynamic(TargetRules &self, const Kinds &kinds, const Condition &condition) {
  mark(self, kinds.object, Action::Dynamic, condition);
}

void markUnknown(TargetRules &self, const Condition &function) {
  self.add(
      [condition = nb::handle(function)](Conversion &conversion, ConversionTarget &target) {
        target.markUnknownOpDynamicallyLegal(conversion.legalityBy(condition));
      },
      function);
}

void markRecursive(TargetRules &self, const Kinds &ops, const std::optional<Condition> &function) {
  nb::handle condition = function ? nb::handle(*function) : nb::handle();
  if (condition)
    self.held.append(condition);
  for (std::string &name : readNames<readOpName>(self, ops.object, "an op"))
    self.recursiveRules.push_back({std::move(name), condition});
}

} // namespace

void bindConversionTarget(nb::module_ &rewrite) {
  nb::class_<TargetRules>(rewrite, "ConversionTarget",
                          "Says which ops a conversion may leave. A rule for an op goes before one "
                          "for its dialect.",
                          collectable<TargetRules>())
      .def(
          "__init__",
          [](TargetRules *self, DefaultContext context) { new (self) TargetRules(*context); },
          contextArg())
      .def("add_legal_op", markAll<markOps, Action::Legal>, "ops"_a,
           nb::sig("def add_legal_op(self, *ops: type | str) -> None"),
           "Lets the ops of these classes or names stay.")
      .def("add_illegal_op", markAll<markOps, Action::Illegal>, "ops"_a,
           nb::sig("def add_illegal_op(self, *ops: type | str) -> None"),
           "Requires the ops of these classes or names to go.")
      .def("add_legal_dialect", markAll<markDialects, Action::Legal>, "dialects"_a,
           nb::sig("def add_legal_dialect(self, *dialects: type | str) -> None"),
           "Lets the ops of these dialects, given as classes or names, stay.")
      .def("add_illegal_dialect", markAll<markDialects, Action::Illegal>, "dialects"_a,
           nb::sig("def add_illegal_dialect(self, *dialects: type | str) -> None"),
           "Requires the ops of these dialects, given as classes or names, to go.")
      .def("add_dynamically_legal_op", markDynamic<markOps>, "ops"_a, "fn"_a,
           "Has `fn(op)` decide for one op class or name, or a list of them: True is legal, False "
           "illegal, and None leaves it to the functions added before.")
      .def("add_dynamically_legal_dialect", markDynamic<markDialects>, "dialects"_a, "fn"_a,
           "The same for the ops of one dialect, or of a list of them.")
      .def("mark_unknown_op_dynamically_legal", markUnknown, "fn"_a,
           "The same for the ops that no other rule speaks of.")
      .def("mark_op_recursively_legal", markRecursive, "ops"_a, "fn"_a = nb::none(),
           "Lets all inside such an op stay, if the op is legal and `fn(op)`, if given, is true.");
}

} // namespace keel
