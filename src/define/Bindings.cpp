#include "define/Bindings.h"

#include "define/format/Streams.h"

namespace keel {

void bindDefine(nb::module_ &root, nb::module_ &ir) {
  nb::module_ module = root.def_submodule("define", "What mlir.dialects.ext runs on.");
  define::bindLoading(module);
  define::bindStreams(module);
  define::bindDynamicClasses(ir);
  define::bindTraitClasses(ir);
  define::bindInterfaceClasses(ir);
  nb::module_ transform = nb::borrow<nb::module_>(root.attr("transform"));
  define::bindTransformOps(transform);
}

} // namespace keel
