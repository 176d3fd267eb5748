#include "define/Callbacks.h"

#include "context/Defaults.h"
#include "lifetime/TreeLock.h"

using namespace mlir;

namespace keel::define {

bool askPython(MLIRContext *raw, const char *worker, function_ref<void(Context &)> ask) {
  return Boundary::callBack([&] {
    Context &context = Context::of(raw);
    TreeLock reading(context, OpRef(), worker);
    CallbackContext entered(context, CallbackContext::Other::Replace);
    ask(context);
  });
}

void whileReading(const OpRef &op, const char *worker, function_ref<void()> body) {
  TreeLock reading(op.context(), op, worker);
  CallbackContext entered(Context::of(op), CallbackContext::Other::Replace);
  body();
}

bool askPython(Operation *op, const char *worker, function_ref<void(const OpRef &)> ask) {
  return Boundary::callBack([&] {
    OpRef ref(op, Context::of(op->getContext()));
    whileReading(ref, worker, [&] { ask(ref); });
  });
}

bool asVerdict(nb::handle result, nb::handle function) {
  // A function that forgets to return must not pass for one that says no.
  if (result.is_none())
    throwRuntimeError("{0} must return a bool, not None",
                      nb::str(nb::getattr(function, "__qualname__", function)).c_str());
  return static_cast<bool>(nb::bool_(result));
}

} // namespace keel::define
