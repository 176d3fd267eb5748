#include "context/Verify.h"
#include "dialects/Bindings.h"
#include "dialects/Support.h"
#include "ir/Handles.h"

#include "mlir/Dialect/SMT/IR/SMTTypes.h"
#include "mlir/Target/SMTLIB/ExportSMTLIB.h"

namespace keel {

namespace smt = mlir::smt;

KEEL_PYTHON_NAME(smt::BitVectorType, "mlir._mlir_libs._mlir.smt.BitVectorType");
KEEL_PYTHON_NAME(smt::BoolType, "mlir._mlir_libs._mlir.smt.BoolType");
KEEL_PYTHON_NAME(smt::IntType, "mlir._mlir_libs._mlir.smt.IntType");

static smt::BitVectorType getBitVector(int64_t width, DefaultContext context) {
  return buildDialectObject<smt::BitVectorType>(*context, [&](auto emitError) {
    return smt::BitVectorType::getChecked(emitError, context.get(), width);
  });
}

static Text exportSMTLIB(const OpOrModule &module, bool inlineSingleUseValues, bool indentLetBody) {
  verifyOrThrow(module.op);
  mlir::Operation *op = module.op.get();
  std::string text;
  llvm::raw_string_ostream stream(text);
  runOrThrow(Context::of(module.op), PyExc_ValueError, "module cannot be written as SMT-LIB",
             [&] { return smt::exportSMTLIB(op, stream, {inlineSingleUseValues, indentLetBody}); });
  return {std::move(text)};
}

void bindSMT(nb::module_ &module) {
  createPlainType<smt::BoolType>(module, "BoolType", {.doc = "The sort of truth values."});
  createPlainType<smt::IntType>(module, "IntType", {.doc = "The sort of unbounded integers."});
  createSubclass<smt::BitVectorType>(module, "BitVectorType", {.doc = "A sort of bit vectors."})
      .staticMethod("get", getBitVector, nb::arg("width"), contextArg());

  module.def("export_smtlib", exportSMTLIB, nb::arg("module"),
             nb::arg("inline_single_use_values") = false, nb::arg("indent_let_body") = false,
             "The solver scopes in `module` as an SMT-LIB script.");
}

} // namespace keel
