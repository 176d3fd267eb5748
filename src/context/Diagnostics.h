// MLIR's diagnostics as MLIRError, and as calls to the user's handlers.

#pragma once

#include "context/Context.h"

#include "mlir/IR/Diagnostics.h"

#include <vector>

namespace keel {

/// A copy of a diagnostic, which refers to nothing but its context.
struct DiagnosticRecord {
  mlir::DiagnosticSeverity severity;
  mlir::Location location;
  std::string message;
  std::vector<DiagnosticRecord> notes;
};

/// Collects the diagnostics of one call into MLIR, from its worker threads too. The user's handlers
/// run only afterwards, in finish() or fail(), when they can do no harm. It is cheap to make, and
/// needs the GIL to make and to end.
class DiagnosticCapture {
public:
  explicit DiagnosticCapture(Context &context);
  DiagnosticCapture(const DiagnosticCapture &) = delete;
  /// Drops what has not been passed on.
  ~DiagnosticCapture();

  /// Starts an error at `location`, or at an unknown one; for MLIR's getChecked().
  mlir::InFlightDiagnostic emitError(mlir::LocationAttr location = {});

  /// Ends the capture and passes everything on to the handlers, throwing what those raise.
  void finish() {
    if (!records.empty())
      passOn();
  }
  /// Throws MLIRError(`message`) with the errors, and passes the rest on.
  [[noreturn]] void fail(const llvm::Twine &message);

  bool hasErrors() const;
  Context &getContext() const { return context; }

private:
  friend class DiagnosticRouter;
  void passOn();

  Context &context;
  std::thread::id thread = std::this_thread::get_id();
  std::vector<DiagnosticRecord> records;
  /// How many handlers had been attached when it was made.
  size_t olderHandlers = 0;
};

/// Calls `build(emitError)`, which calls a getChecked(), and throws MLIRError(`failure`) if that
/// gives null.
template <typename Build>
auto buildChecked(Context &context, llvm::StringRef failure, Build &&build,
                  mlir::LocationAttr location = {}) {
  std::optional<DiagnosticCapture> capture;
  auto emitError = [&] {
    return (capture ? *capture : capture.emplace(context)).emitError(location);
  };
  auto result = build(llvm::function_ref<mlir::InFlightDiagnostic()>(emitError));
  if (!result)
    (capture ? *capture : capture.emplace(context)).fail(failure);
  return result;
}

/// Sends the diagnostics of a new context to its captures and handlers.
void routeDiagnostics(Context &context);

} // namespace keel
