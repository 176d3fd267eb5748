// to_cpp.

#include "translate/Bindings.h"
#include "translate/Translation.h"

#include "mlir/Target/Cpp/CppEmitter.h"

using namespace mlir;

namespace keel {
namespace {

/// In C++, a goto cannot jump past a declaration.
bool hasBranches(Operation *root) {
  auto check = [](Region *region) {
    return WalkResult(success(!llvm::hasNItemsOrMore(*region, 2)));
  };
  return root->walk(check).wasInterrupted();
}

Text toCpp(const OpOrModule &module) {
  Text result;
  llvm::raw_string_ostream stream(result.text);
  exportOp(module.op, "Unable to translate to C++", [&](Operation *op, Location &) {
    return succeeded(emitc::translateToCpp(op, stream, /*declareVariablesAtTop=*/hasBranches(op)));
  });
  return result;
}

} // namespace

void bindCpp(nb::module_ &translate) {
  translate.def("to_cpp", toCpp, nb::arg("module"),
                "A module or function in the emitc dialect as C++ source.");
}

} // namespace keel
