#include "dialects/Bindings.h"
#include "dialects/Support.h"

#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"

namespace keel {

namespace nvgpu = mlir::nvgpu;
using nvgpu::TensorMapDescriptorType;

KEEL_PYTHON_NAME(TensorMapDescriptorType, "mlir._mlir_libs._mlir.nvgpu.TensorMapDescriptorType");

static TensorMapDescriptorType getDescriptor(mlir::Type tensor, uint32_t swizzle, uint32_t l2Promo,
                                             uint32_t oobFill, uint32_t interleave,
                                             DefaultContext given) {
  Context &context = given.orThatOf(tensor.getContext());
  auto memref = llvm::dyn_cast<mlir::MemRefType>(context.own(tensor, "tensor_type"));
  if (!memref)
    throwValueError("tensor_type must be a ranked memref, not {0}", tensor);
  return withinNestingLimit(TensorMapDescriptorType::get(
      contextFor<TensorMapDescriptorType>(context), memref,
      enumCase(nvgpu::symbolizeTensorMapSwizzleKind, swizzle, "swizzle"),
      enumCase(nvgpu::symbolizeTensorMapL2PromoKind, l2Promo, "l2promo"),
      enumCase(nvgpu::symbolizeTensorMapOOBKind, oobFill, "oob_fill"),
      enumCase(nvgpu::symbolizeTensorMapInterleaveKind, interleave, "interleave")));
}

void bindNVGPU(nb::module_ &module) {
  createSubclass<TensorMapDescriptorType>(module, "TensorMapDescriptorType",
                                          {.doc = "Describes a tile for the tensor memory unit."})
      .staticMethod("get", getDescriptor, nb::arg("tensor_type"), nb::arg("swizzle"),
                    nb::arg("l2promo"), nb::arg("oob_fill"), nb::arg("interleave"), contextArg());
}

} // namespace keel
