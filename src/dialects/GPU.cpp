#include "builtin/Concrete.h"
#include "dialects/Bindings.h"
#include "dialects/Support.h"
#include "python/Bytes.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace keel {

using mlir::gpu::AsyncTokenType;
using mlir::gpu::KernelTableAttr;
using mlir::gpu::ObjectAttr;

KEEL_PYTHON_NAME(AsyncTokenType, "mlir._mlir_libs._mlir.gpu.AsyncTokenType");
KEEL_PYTHON_NAME(ObjectAttr, "mlir._mlir_libs._mlir.gpu.ObjectAttr");

static ObjectAttr getObject(mlir::Attribute target, uint32_t format, const nb::bytes &object,
                            std::optional<mlir::DictionaryAttr> properties,
                            std::optional<mlir::Attribute> kernels, DefaultContext given) {
  Context &context = given.orThatOf(target.getContext());
  context.own(target, "target");
  if (properties)
    context.own(*properties, "properties");
  if (kernels && !llvm::isa<KernelTableAttr>(context.own(*kernels, "kernels")))
    throwValueError("kernels must be a #gpu.kernel_table, not {0}", *kernels);
  auto kind = enumCase(mlir::gpu::symbolizeCompilationTarget, format, "format");
  auto bytes = mlir::StringAttr::get(context.get(), llvm::StringRef(object.c_str(), object.size()));
  return buildDialectObject<ObjectAttr>(context, [&](auto emitError) {
    return ObjectAttr::getChecked(
        emitError, context.get(), target, kind, bytes, properties.value_or(nullptr),
        llvm::cast_if_present<KernelTableAttr>(kernels.value_or(nullptr)));
  });
}

void bindGPU(nb::module_ &module) {
  createPlainType<AsyncTokenType>(module, "AsyncTokenType",
                                  {.doc = "Orders asynchronous work on a device."});

  createSubclass<ObjectAttr>(module, "ObjectAttr", {.doc = "Code compiled for a device."})
      .staticMethod("get", getObject, nb::arg("target"), nb::arg("format"), nb::arg("object"),
                    nb::arg("properties") = nb::none(), nb::arg("kernels") = nb::none(),
                    contextArg())
      .property("target", [](ObjectAttr self) { return self.getTarget(); })
      .property("format", [](ObjectAttr self) { return llvm::to_underlying(self.getFormat()); })
      .property("object",
                [](ObjectAttr self) {
                  llvm::StringRef bytes = self.getObject().getValue();
                  return toBytes(bytes);
                })
      .property(
          "properties",
          [](ObjectAttr self)->std::optional<Concrete<mlir::DictionaryAttr, "DictAttr">> {
            if (mlir::DictionaryAttr properties = self.getProperties())
              return properties;
            return std::nullopt;
          })
      .property("kernels",
                [](ObjectAttr self) { return std::optional<mlir::Attribute>(self.getKernels()); });
}

} // namespace keel
