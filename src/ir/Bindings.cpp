#include "ir/Bindings.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

namespace keel {
namespace {

/// LLVM's debug output is compiled out of its release builds, so these settings select nothing.
struct GlobalDebug {
  static inline bool flag = false;
};

void bindGlobalDebug(nb::module_ &ir) {
  nb::class_<GlobalDebug>(ir, "_GlobalDebug")
      .def_rw_static("flag", &GlobalDebug::flag)
      .def_static(
          "set_types", [](const std::variant<std::string, std::vector<std::string>> &) {},
          nb::arg("types"));
}

} // namespace

void bindCore(nb::module_ &root, nb::module_ &ir) {
  bindContext(ir);
  bindDialects(ir);
  bindTypeAndAttribute(ir);
  bindLocation(ir);
  bindDiagnostics(ir);
  bindOperation(ir);
  bindModule(ir);
  bindBlock(ir);
  bindValue(ir);
  bindInsertionPoint(ir);
  bindAttributeMap(ir);
  bindSequences(ir);
  bindLinkedLists(ir);
  bindPrinting(ir);
  bindWalk(ir);
  bindSymbolTable(ir);
  bindEquivalence(ir);
  bindRemarks(ir);
  bindGlobalDebug(ir);

  nb::class_<Globals> globals(root, "_Globals");
  bindRegistry(root, globals);
  bindPythonLocation(ir, globals);
  bindCasters(root);
  root.attr("globals") = Globals();
}

} // namespace keel
