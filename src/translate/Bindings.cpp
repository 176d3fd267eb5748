#include "translate/Bindings.h"

namespace keel {

void bindTranslate(nb::module_ &root) {
  nb::module_ translate = root.def_submodule("translate", "From and to other languages.");
  auto dialect = nb::borrow<nb::module_>(root.attr("llvm"));
  bindLlvmIR(translate, dialect);
  bindMachineCode(translate);
  bindCpp(translate);
  bindSpirv(translate);
}

} // namespace keel
