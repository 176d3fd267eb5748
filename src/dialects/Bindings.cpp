#include "dialects/Bindings.h"

namespace keel {

void bindNativeDialects(nb::module_ &root) {
  auto add = [&](const char *name, void (*bind)(nb::module_ &)) {
    nb::module_ module = root.def_submodule(name);
    bind(module);
  };
  add("amdgpu", bindAMDGPU);
  add("builders", bindBuilders);
  add("gpu", bindGPU);
  add("irdl", bindIRDL);
  add("linalg", bindLinalg);
  add("llvm", bindLLVM);
  add("nvgpu", bindNVGPU);
  add("pdl", bindPDL);
  add("quant", bindQuant);
  add("smt", bindSMT);
  add("sparse_tensor", bindSparseTensor);
  add("transform", bindTransform);
}

} // namespace keel
