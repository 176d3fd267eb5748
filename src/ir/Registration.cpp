// The decorators and settings through which Python fills the registry of op and dialect classes.

#include "context/Registry.h"
#include "ir/Bindings.h"
#include "ir/Handles.h"

using namespace mlir;

namespace keel {
namespace {

std::string stringAttribute(nb::handle cls, const char *name) {
  return fromPython<StringRef>(nb::getattr(cls, name), name, "a str").str();
}

void bindDecorators(nb::module_ &root) {
  root.def(
      "register_dialect",
      [](Annotated<"_F"> cls) {
        registerDialectClass(stringAttribute(cls.object, "DIALECT_NAMESPACE"), cls.object);
        return cls;
      },
      nb::arg("dialect_class"), "A decorator that registers a subclass of Dialect.");
  root.def(
      "register_operation",
      [](nb::type_object dialect, bool replace)->Annotated<"collections.abc.Callable[[_F], _F]"> {
        return {nb::cpp_function([dialect = std::move(dialect), replace](nb::type_object cls) {
          registerOpClass(stringAttribute(cls, "OPERATION_NAME"), cls, replace);
          nb::setattr(dialect, cls.attr("__name__"), cls);
          return cls;
        })};
      },
      nb::arg("dialect_class"), nb::kw_only(), nb::arg("replace") = false,
      "A decorator that makes ops come back as this subclass of OpView.");
}

} // namespace

void bindRegistry(nb::module_ &root, nb::class_<Globals> &globals) {
  startRegistry(classes.opView);
  bindDecorators(root);
  globals
      .def_prop_rw(
          "dialect_search_modules", [](Globals &) { return dialectPackages(); },
          [](Globals &, std::vector<std::string> packages) {
            setDialectPackages(std::move(packages));
          },
          "The packages in which dialect modules are looked for.")
      .def(
          "append_dialect_search_prefix",
          [](Globals &, std::string package) {
            std::vector<std::string> packages = dialectPackages();
            packages.push_back(std::move(package));
            setDialectPackages(std::move(packages));
          },
          nb::arg("module_name"))
      .def(
          "_check_dialect_module_loaded",
          [](Globals &, StringRef dialect) { return loadDialectModule(dialect); },
          nb::arg("dialect_namespace"))
      .def(
          "_register_dialect_impl",
          [](Globals &, StringRef dialect, nb::handle cls) { registerDialectClass(dialect, cls); },
          nb::arg("dialect_namespace"), nb::arg("dialect_class"))
      .def(
          "_register_operation_impl",
          [](Globals &, StringRef name, nb::handle cls, bool replace) {
            registerOpClass(name, cls, replace);
          },
          nb::arg("operation_name"), nb::arg("operation_class"), nb::kw_only(),
          nb::arg("replace") = false);
}

} // namespace keel
