// Makes and reads a plug-in's types and attributes, for the classes of mlir._plugin_classes.

#include "builtin/Numbers.h"
#include "context/Boundary.h"
#include "context/Nesting.h"
#include "ir/Uniqued.h"
#include "plugins/Bindings.h"
#include "plugins/Kind.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace nanobind::literals;

namespace keel::plugins {
namespace {

/// With a sign bit even if it is positive, since a plug-in may keep the bits as an APInt.
llvm::APSInt signedIntegerOf(nb::handle object) {
  llvm::APSInt number(nb::str(stealOrThrow(PyNumber_Long(object.ptr()))).c_str());
  return number.isSigned()
             ? number
             : llvm::APSInt(number.zext(number.getBitWidth() + 1), /*isUnsigned=*/false);
}

/// Converts the arguments of one call.
class Reader {
public:
  Parameter read(nb::handle object, StringRef name, unsigned depth = 0) {
    if (object.is_none())
      return {};
    if (auto type = unwrap<Type>(object))
      return {keep(*type, object, name)};
    if (auto attribute = unwrap<Attribute>(object))
      return {keep(*attribute, object, name)};
    if (auto map = unwrap<AffineMap>(object))
      return {keep(*map, object, name)};
    if (PyBool_Check(object.ptr()))
      return {object.is(Py_True)};
    if (PyUnicode_Check(object.ptr()))
      return {fromPython<std::string>(object, name, "text that UTF-8 can encode")};
    // Flags can be iterated over, and arrays have __index__.
    if (!PyLong_Check(object.ptr()) && nb::isinstance<nb::iterable>(object))
      return depth < deepestList ? readList(object, name, depth) : Parameter{Parameter::Opaque()};
    if (PyIndex_Check(object.ptr()))
      return {signedIntegerOf(object)};
    if (nb::hasattr(object, "__float__"))
      return {toDouble(object)};
    return {Parameter::Opaque()};
  }

  /// The given context, or else that of the arguments, or else the current one.
  Context &contextOf(DefaultContext given) const {
    Context &context = parts.empty() ? *given : given.orThatOf(parts.front().context);
    for (const Part &part : parts)
      context.own(part, part.name);
    return context;
  }

private:
  static constexpr unsigned deepestList = 16;

  struct Part {
    MLIRContext *getContext() const { return context; }

    MLIRContext *context;
    StringRef name;
    /// A generator's item may hold the only reference to its context.
    nb::object object;
  };

  template <typename T>
  T keep(T value, nb::handle object, StringRef name) {
    parts.push_back({value.getContext(), name, nb::borrow(object)});
    return value;
  }

  Parameter readList(nb::handle iterable, StringRef name, unsigned depth) {
    Parameter::List list;
    for (nb::handle item : itemsOf(iterable, name))
      list.push_back(read(item, name, depth + 1));
    return {std::move(list)};
  }

  SmallVector<Part> parts;
};

nb::object objectOf(const Parameter &parameter) {
  return std::visit(
      llvm::makeVisitor([](Parameter::Absent) -> nb::object { return nb::none(); },
                        [](Parameter::Opaque) -> nb::object {
                          throwTypeError("the parameter's C++ type has no counterpart in Python");
                        },
                        [](const llvm::APSInt &number) {
                          return stealOrThrow(
                              PyLong_FromString(llvm::toString(number, 16).c_str(), nullptr, 16));
                        },
                        [](const std::string &text) { return toPython(StringRef(text)); },
                        [](const Parameter::List &list) -> nb::object {
                          nb::list items;
                          for (const Parameter &each : list)
                            items.append(objectOf(each));
                          return items;
                        },
                        [](auto other) { return toPython(other); }),
      parameter.value);
}

void loadDialect(const Kind &kind, Boundary &call) {
  MLIRContext *context = call.getContext().get();
  Dialect *dialect = nullptr;
  if (!call.run([&] { dialect = context->getOrLoadDialect(kind.dialect); }))
    call.fail(Twine("Unable to load the dialect of ") + kind.name);
  if (!dialect || dialect->getTypeID() != kind.dialectID())
    throwValueError("the context has {0} dialect named '{1}'", dialect ? "another" : "no",
                    kind.dialect);
}

nb::object build(const Kind &kind, const nb::tuple &arguments, DefaultContext given) {
  if (!kind.build || arguments.size() != kind.parameters.size())
    throwTypeError("{0} has no builder of {1} parameters", kind.name, arguments.size());
  Reader reader;
  SmallVector<Parameter, 4> parameters;
  for (auto [index, declared] : llvm::enumerate(kind.parameters))
    parameters.push_back(reader.read(arguments[index], declared.first));

  Context &context = reader.contextOf(given);
  Boundary call(context);
  loadDialect(kind, call);
  auto emitError = [&] { return call.emitError(); };
  Request request{context.get(), parameters, emitError};
  Parameter made;
  bool succeeded = call.run([&] {
    made = kind.build(request);
    return !std::holds_alternative<Parameter::Absent>(made.value);
  });
  if (request.wrong) {
    auto [name, cppType] = kind.parameters[*request.wrong];
    throwTypeError("the parameter '{0}' of {1} is a C++ {2}, which cannot be {3}", name, kind.name,
                   cppType, nb::repr(arguments[*request.wrong]).c_str());
  }
  call.finish(succeeded, Twine("Invalid ") + kind.name);
  if (const auto *type = std::get_if<Type>(&made.value))
    checkNesting(*type);
  if (const auto *attribute = std::get_if<Attribute>(&made.value))
    checkNesting(*attribute);
  return objectOf(made);
}

nb::object buildAs(const Kind &kind, StringRef className, const nb::tuple &arguments,
                   DefaultContext given) {
  try {
    return build(kind, arguments, given);
  } catch (const Error &error) {
    error.restore((className + ".get").str());
    throw nb::python_error();
  }
}

template <typename Family>
nb::object read(const Kind &kind, Family value, size_t index) {
  if (value.getTypeID() != kind.typeID())
    throwValueError("{0} is not a {1}", value, kind.name);
  Parameter parameter;
  Boundary call(Context::of(value.getContext()));
  call.finish(call.run([&] { parameter = kind.read(value.getAsOpaquePointer(), index); }),
              "Unable to read the parameter");
  return objectOf(parameter);
}

} // namespace
} // namespace keel::plugins

void keel::bindKinds(nb::module_ &plugins) {
  using plugins::Kind;
  nb::class_<Kind>(plugins, "Kind", "A plug-in's kind of type or attribute.")
      .def_prop_ro(
          "typeid", [](const Kind &self) { return self.typeID(); }, "That of all of this kind.")
      .def("build", plugins::buildAs, "class_name"_a, "arguments"_a, contextArg(),
           "Calls the builder. None stands for a parameter's default.")
      .def("read", plugins::read<Type>, "value"_a, "index"_a, "A parameter of `value`.")
      .def("read", plugins::read<Attribute>, "value"_a, "index"_a, "A parameter of `value`.");
}
