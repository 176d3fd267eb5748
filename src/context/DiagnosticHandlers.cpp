#include "context/DiagnosticHandlers.h"

#include "context/Context.h"

using namespace mlir;

namespace keel {

/// The JIT marks ops with opaque locations, which mean nothing to Python.
static Location readable(Location location) {
  auto opaque = dyn_cast<OpaqueLoc>(location);
  return opaque ? opaque.getFallbackLocation() : location;
}

DiagnosticRecord::DiagnosticRecord(const Diagnostic &diagnostic)
    : severity(diagnostic.getSeverity()), location(readable(diagnostic.getLocation())),
      message(diagnostic.str()) {
  for (const Diagnostic &note : diagnostic.getNotes())
    notes.emplace_back(note);
}

template <bool isInfo>
nb::object DiagnosticObject<isInfo>::wrap(const DiagnosticRecord &record) {
  return instantiate(
      classOf<DiagnosticObject>,
      DiagnosticObject{nb::borrow(Context::of(record.location.getContext()).object()),
                       std::make_shared<DiagnosticRecord>(record)});
}
template struct DiagnosticObject<false>;
template struct DiagnosticObject<true>;

void DiagnosticHandlers::attach(nb::object handler) {
  auto isDetached = [](nb::handle old) { return !payloadOf<DiagnosticHandler>(old).callback; };
  if (handlers.size() == handlers.capacity()) {
    llvm::erase_if(handlers, isDetached);
    handlers.reserve(2 * handlers.size());
  }
  payloadOf<DiagnosticHandler>(handler).serial = attached++;
  handlers.push_back(std::move(handler));
}

bool DiagnosticHandlers::offer(const DiagnosticRecord &record, size_t oldest) {
  for (const nb::object &object : llvm::to_vector(llvm::reverse(handlers))) {
    auto &handler = payloadOf<DiagnosticHandler>(object);
    nb::object callback = handler.callback;
    if (!callback || handler.serial < oldest)
      continue;
    try {
      if (nb::bool_(callback(DiagnosticObject<false>::wrap(record))))
        return true;
    } catch (const nb::python_error &) {
      handler.hadError = true;
      throw;
    }
  }
  return false;
}

void DiagnosticHandlers::deliver(const DiagnosticRecord &record) {
  if (offer(record) || !record.isError())
    return;
  if (!isa<UnknownLoc>(record.location))
    llvm::errs() << record.location << ": ";
  llvm::errs() << "error: " << record.message << "\n";
}

int DiagnosticHandlers::traverse(visitproc visit, void *arg) const {
  for (const nb::object &handler : handlers)
    Py_VISIT(handler.ptr());
  return 0;
}

void DiagnosticHandlers::clear() {
  for (const nb::object &handler : std::exchange(handlers, {}))
    nb::object dropped = std::move(payloadOf<DiagnosticHandler>(handler).callback);
}

} // namespace keel
