#include "context/Diagnostics.h"

#include "ir/Bindings.h"
#include "ir/Uniqued.h"

using namespace mlir;

namespace keel {
namespace {

DiagnosticRecord record(const Diagnostic &diagnostic) {
  DiagnosticRecord copy{diagnostic.getSeverity(), diagnostic.getLocation(), diagnostic.str(), {}};
  for (const Diagnostic &note : diagnostic.getNotes())
    copy.notes.push_back(record(note));
  return copy;
}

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

bool isError(const DiagnosticRecord &record) {
  return record.severity == DiagnosticSeverity::Error;
}

/// The payload of Diagnostic and of DiagnosticInfo, which differ only in how they list notes.
template <bool isInfo>
struct DiagnosticObject {
  static constexpr auto pythonName = nb::detail::const_name("mlir.ir.Diagnostic");

  nb::object context;
  std::shared_ptr<const DiagnosticRecord> shared;

  const DiagnosticRecord &get() const {
    if (!shared)
      throwRuntimeError("the diagnostic was never initialized");
    return *shared;
  }
  int traverse(visitproc visit, void *arg) const {
    Py_VISIT(context.ptr());
    return 0;
  }

  static nb::object wrap(const DiagnosticRecord &record) {
    return instantiate(
        classOf<DiagnosticObject>,
        DiagnosticObject{contextObject(Context::of(record.location.getContext())).object,
                         std::make_shared<DiagnosticRecord>(record)});
  }
};

struct Handler {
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

} // namespace

/// The one handler that MLIR knows of in a context.
class DiagnosticRouter : public Context::State {
public:
  ~DiagnosticRouter() override { DiagnosticRouter::clear(); }

  void receive(Context &context, const Diagnostic &diagnostic) {
    if (DiagnosticCapture *capture = captureFor(context)) {
      capture->records.push_back(record(diagnostic));
      return;
    }
    // It comes from another extension, so no call of ours is there to raise from.
    nb::gil_scoped_acquire gil;
    PyObject *result = slotBarrier("", [&] {
      deliver(record(diagnostic));
      return nb::none();
    });
    if (result)
      Py_DECREF(result);
    else
      PyErr_WriteUnraisable(context.object().ptr());
  }

  /// Offers a diagnostic to the user's handlers, the newest first. An error stops at `outer`, the
  /// capture of a pass whose callback caused it, before it gets to handlers older than that.
  void deliver(const DiagnosticRecord &record, DiagnosticCapture *outer = nullptr) {
    if (!isError(record) || emitErrors)
      outer = nullptr;
    for (const nb::object &object : llvm::to_vector(llvm::reverse(handlers))) {
      auto &handler = payloadOf<Handler>(object);
      nb::object callback = handler.callback;
      if (!callback || (outer && handler.serial < outer->olderHandlers))
        continue;
      try {
        if (nb::bool_(callback(DiagnosticObject<false>::wrap(record))))
          return;
      } catch (const nb::python_error &) {
        handler.hadError = true;
        throw;
      }
    }
    if (outer) {
      outer->records.push_back(record);
    } else if (isError(record)) {
      if (!isa<UnknownLoc>(record.location))
        llvm::errs() << record.location << ": ";
      llvm::errs() << "error: " << record.message << "\n";
    }
  }

  void attach(nb::object handler) {
    llvm::erase_if(handlers, [](nb::handle old) { return !payloadOf<Handler>(old).callback; });
    payloadOf<Handler>(handler).serial = attached++;
    handlers.push_back(std::move(handler));
  }

  int traverse(visitproc visit, void *arg) override {
    for (const nb::object &handler : handlers)
      Py_VISIT(handler.ptr());
    return 0;
  }

  void clear() override {
    for (const nb::object &handler : std::exchange(handlers, {}))
      nb::object dropped = std::move(payloadOf<Handler>(handler).callback);
  }

  llvm::SmallVector<DiagnosticCapture *> captures;
  bool emitErrors = false;
  size_t attached = 0;

  DiagnosticCapture *captureFor(const Context &context) const {
    std::thread::id thread = context.held ? context.holder : std::this_thread::get_id();
    for (DiagnosticCapture *capture : llvm::reverse(captures))
      if (capture->thread == thread)
        return capture;
    return nullptr;
  }

private:
  std::vector<nb::object> handlers;
};

void routeDiagnostics(Context &context) {
  auto &router = context.state<DiagnosticRouter>();
  context.get()->getDiagEngine().registerHandler(
      [&](Diagnostic &diagnostic) { router.receive(context, diagnostic); });
}

DiagnosticCapture::DiagnosticCapture(Context &context) : context(context) {
  context.await();
  auto &router = context.state<DiagnosticRouter>();
  router.captures.push_back(this);
  olderHandlers = router.attached;
}

DiagnosticCapture::~DiagnosticCapture() {
  context.await();
  llvm::erase(context.state<DiagnosticRouter>().captures, this);
}

InFlightDiagnostic DiagnosticCapture::emitError(LocationAttr location) {
  return mlir::emitError(location ? location : UnknownLoc::get(context.get()));
}

bool DiagnosticCapture::hasErrors() const { return llvm::any_of(records, isError); }

void DiagnosticCapture::passOn() {
  auto &router = context.state<DiagnosticRouter>();
  // What the handlers themselves emit is not this capture's.
  context.await();
  llvm::erase(router.captures, this);
  DiagnosticCapture *outer = router.captureFor(context);
  for (const DiagnosticRecord &record : std::exchange(records, {}))
    router.deliver(record, outer);
}

void DiagnosticCapture::fail(const Twine &message) {
  std::vector<DiagnosticRecord> errors;
  if (!context.state<DiagnosticRouter>().emitErrors) {
    llvm::copy_if(records, std::back_inserter(errors), isError);
    llvm::erase_if(records, isError);
  }
  nb::list infos;
  for (const DiagnosticRecord &error : errors)
    infos.append(DiagnosticObject<true>::wrap(error));
  finish();
  nb::object cls = nb::module_::import_("mlir._mlir_libs._errors").attr("MLIRError");
  PyErr_SetObject(cls.ptr(), cls(StringRef(message.str()), infos).ptr());
  throw nb::python_error();
}

namespace {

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
  auto detach = [](Self<Handler> self) { nb::object dropped = std::move(self->callback); };
  Class::create<Handler>(ir, "DiagnosticHandler", {.doc = "A callback attached to a context."})
      .method("detach", detach)
      .property("attached", [](Self<Handler> self) { return self->callback.is_valid(); })
      .property(
          "had_error", [](Self<Handler> self) { return self->hadError; },
          "Whether the callback has raised.")
      .method("__enter__", [](Self<Handler> self) { return SelfObject{nb::borrow(self.object)}; })
      .method(
          "__exit__", [=](Self<Handler> self, nb::handle, nb::handle, nb::handle) { detach(self); },
          nb::arg("exc_type").none(), nb::arg("exc_value").none(), nb::arg("traceback").none());

  contextClass()
      .def(
          "attach_diagnostic_handler",
          [](Context & self,
             const Annotated<"collections.abc.Callable[[mlir.ir.Diagnostic], object]"> &callback)
              ->Annotated<"mlir.ir.DiagnosticHandler"> {
                if (!PyCallable_Check(callback.object.ptr()))
                  throwWrongType("callback", "callable", callback.object);
                nb::object handler = instantiate(classOf<Handler>, Handler{callback.object, false});
                self.state<DiagnosticRouter>().attach(handler);
                return {handler};
              },
          nb::arg("callback"),
          "Calls `callback` with each diagnostic; it returns whether it has dealt with it.")
      .def_prop_rw(
          "emit_error_diagnostics",
          [](Context &self) { return self.state<DiagnosticRouter>().emitErrors; },
          [](Context &self, bool emit) { self.state<DiagnosticRouter>().emitErrors = emit; },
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
