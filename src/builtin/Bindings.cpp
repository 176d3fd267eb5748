#include "builtin/Bindings.h"

void keel::bindBuiltin(nb::module_ &ir) {
  bindAffineExpr(ir);
  bindAffineMap(ir);
  bindTypes(ir);
  bindShapedTypes(ir);
  bindAttributes(ir);
  bindContainerAttributes(ir);
  bindDenseElements(ir);
  bindDenseResource(ir);
  bindAttributeBuilders(ir);
}
