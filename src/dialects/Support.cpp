#include "dialects/Support.h"

#include "platform/CrashGuard.h"

namespace keel {

void runOrThrow(Context &context, PyObject *errorType, llvm::StringRef failure,
                llvm::function_ref<mlir::LogicalResult()> body) {
  DiagnosticCapture others(context);
  std::string errors;
  bool succeeded = false;
  {
    mlir::ScopedDiagnosticHandler handler(context.get(), [&](mlir::Diagnostic &diagnostic) {
      if (diagnostic.getSeverity() != mlir::DiagnosticSeverity::Error)
        return mlir::failure();
      llvm::raw_string_ostream(errors) << "\n" << diagnostic.getLocation() << ": " << diagnostic;
      return mlir::success();
    });
    if (!runGuarded([&] { succeeded = mlir::succeeded(body()); }))
      errors += "\nMLIR cannot handle this input: " + lastFault();
  }
  others.finish();
  if (!succeeded)
    throwError(errorType, llvm::formatv("{0}{1}", failure, errors));
}

} // namespace keel
