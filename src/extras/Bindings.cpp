#include "extras/Bindings.h"

namespace keel {

void bindExtras(nanobind::module_ &ir) {
  bindBulkEdits();
  bindInlining();
  bindFolding();
  bindOpInterfaces(ir);
  bindModuleMerge();
  bindDisplay();
  bindReprs(ir);
  bindPickling();
}

} // namespace keel
