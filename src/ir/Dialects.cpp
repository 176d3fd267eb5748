// Dialect registries, and the dialects of a context.

#include "compat/LaterTransformOps.h"
#include "context/Registry.h"
#include "ir/Bindings.h"

#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/Target/LLVMIR/Dialect/All.h"

using namespace mlir;

namespace keel {
namespace {

constexpr const char *registryCapsule = "mlir.ir.DialectRegistry._CAPIPtr";

/// The payload of a class that holds one Python object.
template <typename Tag>
struct Holder {
  nb::object held;

  int traverse(visitproc visit, void *arg) const {
    Py_VISIT(held.ptr());
    return 0;
  }
};
using DialectList = Holder<struct DialectListTag>;
using DialectInstance = Holder<struct DialectInstanceTag>;

struct DialectDescriptor {
  std::string name;
};

bool loadDialect(Context &context, StringRef name) {
  return context.get()->getOrLoadDialect(name) != nullptr;
}

using DialectObject = Annotated<"mlir.ir.Dialect">;

DialectObject dialectNamed(Self<DialectList> list, StringRef name, PyObject *errorType) {
  if (!loadDialect(nb::cast<Context &>(list->held), name))
    throwError(errorType, llvm::formatv("Dialect '{0}' not found", name));
  nb::handle cls = dialectClassFor(nb::cast<Context &>(list->held), name);
  if (!cls)
    cls = reinterpret_cast<PyObject *>(classOf<DialectInstance>);
  return {nb::borrow(cls)(DialectDescriptor{name.str()})};
}

nb::object descriptorOf(Self<DialectInstance> self) { return self->held ? self->held : nb::none(); }

void bindRegistryClass(nb::module_ &ir) {
  nb::class_<DialectRegistry>(ir, "DialectRegistry", "Dialects that a context can load.")
      .def(nb::init<>())
      .def_prop_ro("_CAPIPtr",
                   [](DialectRegistry &self) { return makeCapsule(&self, registryCapsule); })
      .def_static("_CAPICreate",
                  [](nb::handle capsule) {
                    DialectRegistry copy;
                    static_cast<DialectRegistry *>(capsulePointer(capsule, registryCapsule))
                        ->appendTo(copy);
                    return copy;
                  })
      .def("_register_all", [](DialectRegistry &self) {
        registerAllDialects(self);
        registerAllExtensions(self);
        registerLaterTransformOps(self);
        registerAllToLLVMIRTranslations(self);
      });
}

} // namespace

void bindDialects(nb::module_ &ir) {
  bindRegistryClass(ir);

  nb::class_<DialectDescriptor>(ir, "DialectDescriptor")
      .def_ro("namespace", &DialectDescriptor::name)
      .def("__repr__",
           [](DialectDescriptor &self) { return "<DialectDescriptor " + self.name + ">"; });

  Class::create<DialectInstance>(ir, "Dialect",
                                 {.doc = "The base of dialect classes.", .open = true})
      .method(
          "__init__",
          [](Self<DialectInstance> self, nb::object descriptor) {
            self->held = std::move(descriptor);
          },
          nb::arg("descriptor"))
      .property("descriptor", descriptorOf)
      .method("__repr__", [](Self<DialectInstance> self) {
        nb::handle cls = self.object.type();
        return nb::str("<Dialect {} (class {}.{})>")
            .format(descriptorOf(self).attr("namespace"), cls.attr("__module__"),
                    cls.attr("__name__"));
      });

  Class::create<DialectList>(ir, "Dialects", {.doc = "The dialects of a context, by name."})
      .method("__getitem__",
              [](Self<DialectList> self, StringRef name) {
                return dialectNamed(self, name, PyExc_IndexError);
              })
      .method("__getattr__", [](Self<DialectList> self, StringRef name) {
        return dialectNamed(self, name, PyExc_AttributeError);
      });

  auto dialects = [](Context & self)->Annotated<"mlir.ir.Dialects"> {
    return {instantiate(classOf<DialectList>, DialectList{nb::borrow(self.object())})};
  };
  contextClass()
      .def_prop_ro("dialects", dialects)
      .def_prop_ro("d", dialects, "Short for `dialects`.")
      .def(
          "get_dialect_descriptor",
          [](Context &self, StringRef name) {
            if (!loadDialect(self, name))
              throwValueError("Dialect '{0}' not found", name);
            return DialectDescriptor{name.str()};
          },
          nb::arg("dialect_name"))
      .def(
          "append_dialect_registry",
          [](Context &self, const DialectRegistry &registry) {
            self.get()->appendDialectRegistry(registry);
          },
          nb::arg("registry"));
}

} // namespace keel
