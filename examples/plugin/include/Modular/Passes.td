include "mlir/Pass/PassBase.td"

def LowerModular : Pass<"lower-modular", "::mlir::ModuleOp"> {
  let summary = "Lower modular arithmetic to 64-bit integers";
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}
