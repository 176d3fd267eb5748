#include "translate/Bindings.h"

namespace keel {

void bindTranslate(nb::module_ &root) {
  nb::module_ translate = root.def_submodule("translate", "From and to other languages.");
  bindLlvmIR(translate);
  bindMachineCode(translate);
  bindCpp(translate);
  bindSpirv(translate);
}

} // namespace keel
