// Diagnostics once MLIR has emitted them, and the user's handlers of them.

#pragma once

#include "python/Class.h"

#include "mlir/IR/Diagnostics.h"

#include <memory>
#include <vector>

namespace keel {

/// A copy of a diagnostic, which refers to nothing but its context.
struct DiagnosticRecord {
  explicit DiagnosticRecord(const mlir::Diagnostic &diagnostic);
  bool isError() const { return severity == mlir::DiagnosticSeverity::Error; }

  mlir::DiagnosticSeverity severity;
  mlir::Location location;
  std::string message;
  std::vector<DiagnosticRecord> notes;
};

/// The payload of Diagnostic and of DiagnosticInfo, which differ only in how they list notes.
template <bool isInfo>
struct DiagnosticObject {
  static constexpr auto pythonName = nb::detail::const_name("mlir.ir.Diagnostic");

  nb::object context;
  std::shared_ptr<const DiagnosticRecord> shared;

  static nb::object wrap(const DiagnosticRecord &record);

  const DiagnosticRecord &get() const {
    if (!shared)
      throwRuntimeError("the diagnostic was never initialized");
    return *shared;
  }
  int traverse(visitproc visit, void *arg) const {
    Py_VISIT(context.ptr());
    return 0;
  }
};

/// The payload of DiagnosticHandler.
struct DiagnosticHandler {
  /// Null once detached.
  nb::object callback;
  bool hadError;
  /// How many handlers the context had had before it.
  size_t serial = 0;

  int traverse(visitproc visit, void *arg) const {
    Py_VISIT(callback.ptr());
    return 0;
  }
};

/// Those of one context. They run once MLIR has returned, when they can do no harm.
class DiagnosticHandlers {
public:
  ~DiagnosticHandlers() { clear(); }

  void attach(nb::object handler);
  /// Offers a diagnostic to the handlers, from the newest down to number `oldest`, and returns
  /// whether one took it. Throws what they raise.
  bool offer(const DiagnosticRecord &record, size_t oldest = 0);
  /// Offers it to all. An error that none takes goes to standard error.
  void deliver(const DiagnosticRecord &record);

  int traverse(visitproc visit, void *arg) const;
  void clear();

  /// Whether errors go to the handlers, and not into the MLIRError.
  bool takeErrors = false;
  size_t attached = 0;

private:
  std::vector<nb::object> handlers;
};

} // namespace keel
