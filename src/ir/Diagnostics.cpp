// The Python classes of diagnostics and their handlers.

#include "ir/Bindings.h"
#include "ir/Uniqued.h"

using namespace mlir;

namespace keel {
namespace {

/// Python numbers the severities as MLIR's C API does, which is not as its C++ API does.
enum class Severity { Error, Warning, Note, Remark };

Severity severityOf(const DiagnosticRecord &record) {
  switch (record.severity) {
  case DiagnosticSeverity::Error:
    return Severity::Error;
  case DiagnosticSeverity::Warning:
    return Severity::Warning;
  case DiagnosticSeverity::Note:
    return Severity::Note;
  case DiagnosticSeverity::Remark:
    return Severity::Remark;
  }
  llvm_unreachable("unknown severity");
}

template <bool isInfo>
Class bindDiagnosticClass(nb::module_ &ir, const char *name, const char *doc) {
  using Payload = DiagnosticObject<isInfo>;
  using Notes = std::conditional_t<isInfo, Annotated<"list[mlir.ir.DiagnosticInfo]">,
                                   Annotated<"tuple[mlir.ir.Diagnostic, ...]">>;
  auto message = [](Self<Payload> self) { return StringRef(self->get().message); };
  return Class::create<Payload>(ir, name, {.doc = doc, .open = isInfo})
      .property("severity", [](Self<Payload> self) { return severityOf(self->get()); })
      .property("location", [](Self<Payload> self) { return self->get().location; })
      .property("message", message)
      .method("__str__", message)
      .property("notes", [](Self<Payload> self) -> Notes {
        nb::list notes;
        for (const DiagnosticRecord &note : self->get().notes)
          notes.append(Payload::wrap(note));
        return {isInfo ? nb::object(notes) : nb::tuple(notes)};
      });
}

void bindHandler(nb::module_ &ir) {
  auto detach = [](Self<DiagnosticHandler> self) {
    nb::object dropped = std::move(self->callback);
  };
  Class::create<DiagnosticHandler>(ir, "DiagnosticHandler",
                                   {.doc = "A callback attached to a context."})
      .method("detach", detach)
      .property("attached", [](Self<DiagnosticHandler> self) { return self->callback.is_valid(); })
      .property(
          "had_error", [](Self<DiagnosticHandler> self) { return self->hadError; },
          "Whether the callback has raised.")
      .method("__enter__",
              [](Self<DiagnosticHandler> self) { return SelfObject{nb::borrow(self.object)}; })
      .method(
          "__exit__",
          [=](Self<DiagnosticHandler> self, nb::handle, nb::handle, nb::handle) { detach(self); },
          nb::arg("exc_type").none(), nb::arg("exc_value").none(), nb::arg("traceback").none());

  contextClass()
      .def(
          "attach_diagnostic_handler",
          [](Context & self,
             const Annotated<"collections.abc.Callable[[mlir.ir.Diagnostic], object]"> &callback)
              ->Annotated<"mlir.ir.DiagnosticHandler"> {
                if (!PyCallable_Check(callback.object.ptr()))
                  throwWrongType("callback", "callable", callback.object);
                nb::object handler = instantiate(classOf<DiagnosticHandler>,
                                                 DiagnosticHandler{callback.object, false});
                self.diagnosticHandlers().attach(handler);
                return {handler};
              },
          nb::arg("callback"),
          "Calls `callback` with each diagnostic; it returns whether it has dealt with it.")
      .def_prop_rw(
          "emit_error_diagnostics",
          [](Context &self) { return self.diagnosticHandlers().takeErrors; },
          [](Context &self, bool emit) { self.diagnosticHandlers().takeErrors = emit; },
          "Whether errors go to the handlers and not into the MLIRError.");
}

} // namespace

void bindDiagnostics(nb::module_ &ir) {
  nb::enum_<Severity>(ir, "DiagnosticSeverity")
      .value("ERROR", Severity::Error)
      .value("WARNING", Severity::Warning)
      .value("NOTE", Severity::Note)
      .value("REMARK", Severity::Remark);

  bindDiagnosticClass<false>(ir, "Diagnostic", "What a diagnostic handler receives.");
  bindDiagnosticClass<true>(ir, "DiagnosticInfo", "A diagnostic in an MLIRError.")
      .method(
          "__init__",
          [](Self<DiagnosticObject<true>> self, Self<DiagnosticObject<false>> diagnostic) {
            if (self->shared)
              throwRuntimeError("the diagnostic is already initialized");
            *self = {diagnostic->context, diagnostic->shared};
          },
          nb::arg("diag"));
  bindHandler(ir);
}

} // namespace keel
