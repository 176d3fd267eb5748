#include "ir/Defaults.h"

using namespace mlir;

namespace keel {
namespace {

/// Starts with an empty block.
using Stack = std::vector<Defaults>;

// A thread's stack lives in its Python state, so that it goes when the thread or the interpreter
// does. These remember the last one used.
PyThreadState *recentThread = nullptr;
Stack *recentStack = nullptr;

[[gnu::noinline]] Stack &findStack(PyThreadState *thread) {
  constexpr const char *key = "mlir.ir.defaults";
  auto state = nb::borrow<nb::dict>(PyThreadState_GetDict());
  if (!state.contains(key))
    state[key] = nb::capsule(new Stack(1), [](void *pointer) noexcept {
      if (recentStack == pointer)
        recentThread = nullptr;
      delete static_cast<Stack *>(pointer);
    });
  recentStack = static_cast<Stack *>(nb::borrow<nb::capsule>(state[key]).data());
  recentThread = thread;
  return *recentStack;
}

Stack &stack() {
  PyThreadState *thread = PyThreadState_Get();
  return LLVM_LIKELY(thread == recentThread) ? *recentStack : findStack(thread);
}

} // namespace

const Defaults &currentDefaults() { return stack().back(); }

Context *currentContext() { return currentDefaults().context; }

void enterDefault(Context &context, nb::handle object) {
  Stack &frames = stack();
  const Defaults &outer = frames.back();
  bool isPosition = PyObject_TypeCheck(object.ptr(), classes.insertionPoint);
  bool isLocation = !isPosition && !object.is(context.object());
  auto choose = [&](bool isEntered, nb::handle inherited) {
    return nb::borrow(isEntered ? object : outer.context == &context ? inherited : nb::handle());
  };
  frames.push_back({&context, nb::borrow(context.object()), choose(isLocation, outer.location),
                    choose(isPosition, outer.insertionPoint), object});
}

void exitDefault(nb::handle object) {
  Stack &frames = stack();
  if (!frames.back().entered.is(object))
    throwRuntimeError("Unbalanced enter/exit: this is not the innermost `with` block");
  // Its references are dropped only once the stack is in order again.
  Defaults left = std::move(frames.back());
  frames.pop_back();
}

const Position *resolvePosition(nb::handle ip) {
  if (ip.is_none()) {
    const nb::object &current = currentDefaults().insertionPoint;
    return current ? &payloadOf<Position>(current) : nullptr;
  }
  if (ip.is(nb::handle(Py_False)))
    return nullptr;
  const auto *position = payloadIf<Position>(ip, classes.insertionPoint);
  if (!position)
    throwWrongType("ip", "an InsertionPoint, None or False", ip);
  return position;
}

Location resolveLocation(nb::handle loc, Context *implied) {
  if (!loc.is_none()) {
    std::optional<Location> given = unwrap<Location>(loc);
    if (!given)
      throwWrongType("loc", "a Location or None", loc);
    return *given;
  }
  const Defaults &defaults = currentDefaults();
  if (LLVM_LIKELY(defaults.location && !locationTracebacks))
    return Location::getFromOpaquePointer(payloadOf<Uniqued>(defaults.location).impl);
  Context *context = defaults.context ? defaults.context : implied;
  if (!context)
    throwRuntimeError(
        "a Location or a Context is needed: pass loc=, or call this in `with Context():`");
  return pythonLocation(*context);
}

} // namespace keel
