#include "dialects/Bindings.h"
#include "dialects/Support.h"

#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"

namespace keel {

using mlir::amdgpu::TDMBaseType;
using mlir::amdgpu::TDMDescriptorType;
using mlir::amdgpu::TDMGatherBaseType;

KEEL_PYTHON_NAME(TDMBaseType, "mlir._mlir_libs._mlir.amdgpu.TDMBaseType");
KEEL_PYTHON_NAME(TDMDescriptorType, "mlir._mlir_libs._mlir.amdgpu.TDMDescriptorType");
KEEL_PYTHON_NAME(TDMGatherBaseType, "mlir._mlir_libs._mlir.amdgpu.TDMGatherBaseType");

static TDMBaseType getBase(mlir::Type element, DefaultContext given) {
  Context &context = given.orThatOf(element.getContext());
  context.own(element, "element_type");
  return withinNestingLimit(TDMBaseType::get(contextFor<TDMBaseType>(context), element));
}

static TDMGatherBaseType getGatherBase(mlir::Type element, mlir::Type index, DefaultContext given) {
  Context &context = given.orThatOf(element.getContext());
  context.own(element, "element_type");
  context.own(index, "index_type");
  if (!element.isIntOrFloat())
    throwValueError("element_type must be an integer or a float, not {0}", element);
  return buildDialectObject<TDMGatherBaseType>(context, [&](auto emitError) {
    return TDMGatherBaseType::getChecked(emitError, context.get(), element, index);
  });
}

void bindAMDGPU(nb::module_ &module) {
  createSubclass<TDMBaseType>(module, "TDMBaseType",
                              {.doc = "The two base addresses of a tensor data move."})
      .staticMethod("get", getBase, nb::arg("element_type"), contextArg());
  createSubclass<TDMGatherBaseType>(module, "TDMGatherBaseType",
                                    {.doc = "The two base addresses of a gathering data move."})
      .staticMethod("get", getGatherBase, nb::arg("element_type"), nb::arg("index_type"),
                    contextArg());
  createPlainType<TDMDescriptorType>(module, "TDMDescriptorType",
                                     {.doc = "The descriptor of a tensor data move."});
}

} // namespace keel
